/* Recording what is running already. */
#include "machine.h"
#include "recording.h"

#include <signal.h>

#define IN_WORKER "^lives;[^;[]+;[^;]+;worker;middle;spin"

#define WHILE_IT_WORKS(pid) "./outlast", "0.25", pid

static struct process target;

static const char *start_target(const char *way, const char *seconds)
{
    target = start_until_ready(NULL, WORDS("./lives", way, seconds));
    return format("%d", target.pid);
}

/* A recording of the whole system holds other people's processes, and is not kept. */
static int stop_target(__attribute__((unused)) void **state)
{
    if (target.pid)
        stop(target);
    target.pid = 0;
    unlink("perf.data");
    return 0;
}

TEST(a_process_has_all_its_threads_and_a_thread_only_itself)
{
    need_sampling();
    const char *pid = start_target("pair", "60");
    struct process process = record("-p", pid, "--duration", "0.1");
    assert_true(process.seconds >= 0.1);

    record("-p", pid, WHILE_IT_WORKS(pid));
    expect_all(folded(), ";worker;.*;spin", IN_WORKER);
    expect_all(folded(), ";first_child;.*;spin", FROM_MAIN ";pair;first_child;middle;spin");

    record("-t", pid, WHILE_IT_WORKS(pid));
    expect_all(folded(), IN_SPIN, FROM_MAIN ";pair;first_child;middle;spin");
    assert_int_equal(kill(target.pid, 0), 0);
}

TEST(a_path_with_a_newline_is_the_files_own)
{
    need_sampling();
    output_of("cp", "lives", "two\nlines");
    target = start_until_ready(NULL, WORDS("./two\nlines", "pair", "60"));
    const char *pid = format("%d", target.pid);
    record("-p", pid, WHILE_IT_WORKS(pid));
    expect_text(output_of("./perflet", "report"), "two\\x0alines");
}

TEST(threads_that_start_while_attaching_are_not_missed)
{
    need_sampling();
    const char *pid = start_target("relay", "60");
    for (int i = 0; i < 10; i++) {
        record("-F", "2999", "-p", pid, "./outlast", "0.05", pid);
        expect_all(folded(), IN_SPIN, "^lives;[^;[]+;[^;]+;runner;spin");
    }
}

TEST(a_recording_ends_with_its_process)
{
    need_sampling();
    record("-p", start_target("pair", "1"));
    expect_all(folded(), ";worker;.*;spin", IN_WORKER);
}

TEST(a_thousand_threads_work_or_get_a_remedy)
{
    need_sampling();
    const char *pid = start_target("crowd", "60");
    const char *command = format("./perflet record -p %s ./outlast 0.1 %s", pid, pid);
    struct process process = run("sh", "-c", format("ulimit -n 1024; %s", command));
    if (sysconf(_SC_NPROCESSORS_ONLN) > 1) {
        expect_status(process, 1);
        expect_text(process.err, "ulimit -n");
    }

    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    skip_unless(limit.rlim_max > 1100 * (rlim_t)sysconf(_SC_NPROCESSORS_ONLN),
                "the hard limit on descriptors is too low");
    process = run("sh", "-c", format("ulimit -Sn 1024; %s", command));
    expect_status(process, 0);
    expect_all(folded(), IN_SPIN, IN_WORKER);
}

TEST(the_whole_system_has_old_and_new_processes)
{
    need_root();
    const char *pid = start_target("pair", "60");
    const char *new = record("-a", "sh", "-c", "echo -n $$; exec ./known noreturn").out;
    expect_all(folded_with("--pid", pid), ";worker;.*;spin", IN_WORKER);
    expect_share(folded_with("--pid", pid), "^", "truncated", 0, 0);
    expect_all(folded_with("--pid", new), IN_SPIN,
               "^known" FROM_MAIN ";noreturn;last_words;middle;spin");
}

TEST(chosen_cpus_have_only_what_ran_on_them)
{
    need_root();
    move_to_cpu(0);
    int first = sched_getcpu();
    const char *pid = start_target("pair", "60");
    move_to_cpu(1);
    int second = sched_getcpu();
    move_to_any_cpu();
    skip_unless(first != second, "there is one CPU");

    record("-C", format("%d", first), WHILE_IT_WORKS(pid));
    expect_all(folded_with("--pid", pid), ";worker;.*;spin", IN_WORKER);
    record("-C", format("%d", second), WHILE_IT_WORKS(pid));
    assert_string_equal(run("./perflet", "report", "--format=folded", "--pid", pid).out, "");
}

TEST(a_cgroup_has_its_processes)
{
    need_root();
    const char *own = output_of("sh", "-c", "sed -n 's/^0:://p' /proc/self/cgroup | tr -d '\\n'");
    skip_unless(*own && strstr(read_file("/proc/self/mounts", NULL), "cgroup2") &&
                    !strstr(read_file("/proc/self/cgroup", NULL), "perf_event"),
                "the perf_event controller is not on cgroup v2");
    const char *pid = start_target("pair", "60");
    record("--cgroup", own, WHILE_IT_WORKS(pid));
    expect_all(folded_with("--pid", pid), ";worker;.*;spin", IN_WORKER);
}

#define WITH_TARGET(test) cmocka_unit_test_teardown(test, stop_target)
RUN_TESTS(WITH_TARGET(a_process_has_all_its_threads_and_a_thread_only_itself),
          WITH_TARGET(a_path_with_a_newline_is_the_files_own),
          WITH_TARGET(threads_that_start_while_attaching_are_not_missed),
          WITH_TARGET(a_recording_ends_with_its_process),
          WITH_TARGET(a_thousand_threads_work_or_get_a_remedy),
          WITH_TARGET(the_whole_system_has_old_and_new_processes),
          WITH_TARGET(chosen_cpus_have_only_what_ran_on_them),
          WITH_TARGET(a_cgroup_has_its_processes))
