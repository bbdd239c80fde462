/* Why real programs wait: kinds, wakers, stalls and the cost, against what was planted in them. */
#include "machine.h"
#include "postgresql.h"
#include "recording.h"
#include "viewing.h"

#include <perflet/reader.h>

#include <linux/magic.h>
#include <math.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define off_cpu() folded_with("--event=off-cpu")

static const struct launch as_user = {.as_user = true};

static void need_looks(void)
{
    need_sampling_as_user();
    skip_unless(!may(MAY_SAMPLE_KERNEL_AS_USER), "ordinary users may sample the kernel");
    skip_unless(may_read_process(true, false), "other processes may not be read");
}

/* In another process, so that this one still lacks tracefs if the machine does. */
static void need_wakers(void)
{
    need_root();
    const char *line = "test -d /sys/kernel/tracing/events/sched/sched_waking";
    skip_unless(run("sh", "-c", line).status == 0 ||
                    run("unshare", "-m", "sh", "-c",
                        format("mount -t tracefs none /sys/kernel/tracing && %s", line))
                            .status == 0,
                "tracefs is not readable, and cannot be mounted");
}

static double printed_for(struct process program, const char *function)
{
    expect_text(program.out, function);
    return strtod(strstr(program.out, function) + strlen(function), NULL);
}

static void expect_kinds(const struct launch *launch)
{
    record_with(launch, "--off-cpu", "./planted_waits", "kinds");
    const char *table = report_with("--event", "off-cpu");
    expect_match(table,
                 " 1 .*s  pipe +get_byte \\(planted_waits.c:[0-9]+\\) < read_pipe < kinds < main$");
    expect_match(table, " 1 .*s  network +get_byte .* < read_socket < ");
    expect_match(table, " 1 .*s  child +await_child ");
    expect_match(table, " 1 .*s  sleep +stall ");
}

TEST(root_learns_the_kinds_of_waits)
{
    need_root();
    expect_kinds(NULL);
}

TEST(so_does_an_ordinary_user_who_is_told_about_wakers)
{
    need_looks();
    expect_kinds(&as_user);
    struct process report = run("./perflet", "report", "--event", "waker");
    expect_status(report, 1);
    expect_text(report.err, "the right to sample the kernel");
}

/* How two naps of one length divide their time is noisy; tests/wait_estimates.c checks that. */
TEST(an_ordinary_user_gets_fair_totals_of_tiny_naps)
{
    need_looks();
    struct process naps = record_with(&as_user, "--off-cpu", "./planted_waits", "naps");
    double truth = printed_for(naps, "tiny_nap") + printed_for(naps, "other_tiny_nap");
    double all = truth + printed_for(naps, "longer_nap");
    const char *lines = off_cpu();
    double tiny = (double)samples_matching(lines, "[;_]tiny_nap;");
    double known = tiny + (double)samples_matching(lines, ";longer_nap;");
    expect(fabs(tiny / known - truth / all) < 0.05 && known > 0.9 * all,
           "tiny naps took %.0f of %.0f us:\n%s", truth, all, lines);
}

static void expect_holder(void)
{
    const char *wakers = folded_with("--event=waker");
    long waited = samples_matching(off_cpu(), ";take_lock;.*blocked");
    assert_true(waited > 50000);
    assert_in_range(samples_matching(wakers, ";hold_lock;"), waited / 10 * 9, waited + 10);
    assert_int_equal(samples_matching(wakers, ";sleep_without_lock;"), 0);
}

TEST(a_locks_holder_gets_the_time_of_its_waiters)
{
    need_wakers();
    const char *mounts = read_file("/proc/self/mountinfo", NULL);
    record("--off-cpu", "./planted_waits", "holder");
    assert_string_equal(read_file("/proc/self/mountinfo", NULL), mounts);
    expect_holder();

    const char *table = report_with("--event", "off-cpu");
    expect_match(table, "% .* lock +take_lock ");
    expect_match(table, "^ +idle .* 16 .* condition +await_work ");
    table = report_with("--event", "waker");
    expect_match(table, "% .* lock +hold_lock ");
    expect_match(table, "^ +idle .* condition +with_idle_pool ");
    expect_match(report_with("--longest", "1", "--focus", "take_lock"), "woken by .* hold_lock ");
    if (has_program("perf"))
        expect_text(output_of("perf", "script", "--no-inline"), "waker");
}

TEST(also_in_a_pid_namespace)
{
    need_wakers();
    skip_unless(run("unshare", "-pf", "--mount-proc", "true").status == 0,
                "there are no pid namespaces");
    output_of("unshare", "-pf", "--mount-proc", "./perflet", "record", "--off-cpu",
              "./planted_waits", "holder");
    expect_holder();
}

TEST(the_page_leads_from_a_waiter_to_its_waker_and_back)
{
    need_wakers();
    record("--off-cpu", "./planted_waits", "ping_pong", "300");
    report_with("-o", "stall.html");
    record("--off-cpu", "./planted_waits", "holder");
    report_with("-o", "holder.html");
    check_in_browser("waits.mjs");
}

/*
 * By the kernel's records of switches. A thread's own clocks are no truth for waits this short:
 * the time that they give is less by some microseconds for each wait.
 */
static double microseconds_switched_out(uint32_t tid)
{
    struct perflet_reader *reader;
    const struct perflet_record *next;
    uint64_t left_at = 0;
    uint64_t sum = 0;
    expect_ok(perflet_reader_open("perf.data", &reader, &error));
    while (perflet_reader_next(reader, &next, &error) > 0) {
        if (next->type != PERF_RECORD_SWITCH || next->tid != tid)
            continue;
        bool is_out = next->misc & PERF_RECORD_MISC_SWITCH_OUT;
        sum += !is_out && left_at ? next->time - left_at : 0;
        left_at = is_out ? next->time : 0;
    }
    perflet_reader_close(reader);
    return (double)sum / 1e3;
}

TEST(a_ping_pong_is_rationed_and_its_stall_is_found)
{
    need_root();
    struct process game = record("--off-cpu", "./planted_waits", "ping_pong", "30000");
    expect_text(game.err, "to bound the cost, stacks were taken of");
    struct stat file;
    assert_int_equal(stat("perf.data", &file), 0);
    assert_true((double)file.st_size < 2.5e6 * (game.seconds + 1));

    expect_match(report_with("--longest", "99", "--min-wait", "200ms"),
                 " sleep +stall .* < ping_pong < main$");

    game = record("--off-cpu", "--switch-events", "./planted_waits", "ping_pong", "30000");
    expect_text(game.err, "to bound the cost, stacks were taken of");
    uint32_t tid = (uint32_t)printed_for(game, "thread");
    double shown =
        (double)samples_matching(folded_with("--event=off-cpu", "--tid", format("%u", tid)), "^");
    double truth = microseconds_switched_out(tid);
    expect(shown > 0.85 * truth && shown < 1.15 * truth, "%.0f us, not %.0f", shown, truth);
}

TEST(a_long_run_among_short_waits_is_found)
{
    need_looks();
    record_with(&as_user, "--off-cpu", "./planted_waits", "burst", "0.1");
    const char *list = report_with("--longest", "1", "--focus", "middle");
    expect_match(list,
                 "^ *([0-9]{3}\\.[0-9] ms|[0-9.]+ s) .* running +spin .* < middle < burst < main$");
}

static struct process server;

/* The signal ends PostgreSQL at once, with its backends. */
static int stop_server(__attribute__((unused)) void **state)
{
    if (server.pid && kill(server.pid, SIGQUIT) == 0)
        finish(server);
    server.pid = 0;
    return 0;
}

/* All clients update the one row of branches. */
TEST(the_first_screen_names_postgresqls_row_locks_and_log_flush)
{
    need_looks();
    struct statfs disk;
    skip_unless(statfs(".", &disk) == 0 && disk.f_type != TMPFS_MAGIC,
                "there is no disk to flush to");
    start_postgresql(&server, true);

    record_with(&as_user, "--off-cpu", "-p", format("%d", server.pid), "--tree", "--", "sh", "-c",
                format("%s -c 4 -t 250", postgresql_client("pgbench")));
    const char *screen =
        output_of("sh", "-c", "./perflet report --event off-cpu | head -24 | cut -c-120");
    expect_match(screen, "% .*(XactLockTableWait|LockAcquire)");
    expect_match(screen, "% .* disk .*XLog(Flush|Write)");
}

RUN_TESTS(CASE(root_learns_the_kinds_of_waits),
          CASE(so_does_an_ordinary_user_who_is_told_about_wakers),
          CASE(an_ordinary_user_gets_fair_totals_of_tiny_naps),
          CASE(a_locks_holder_gets_the_time_of_its_waiters), CASE(also_in_a_pid_namespace),
          CASE(the_page_leads_from_a_waiter_to_its_waker_and_back),
          CASE(a_ping_pong_is_rationed_and_its_stall_is_found),
          CASE(a_long_run_among_short_waits_is_found),
          cmocka_unit_test_teardown(the_first_screen_names_postgresqls_row_locks_and_log_flush,
                                    stop_server))
