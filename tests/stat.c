/* `perflet stat`, against exact counts and against perf stat. */
#include "machine.h"
#include "stat/results.h"

#include <signal.h>

#define stat_of(...) output_of("./perflet", "stat", __VA_ARGS__)

static void expect_8000_like_perf(const char *event)
{
    const char *ours = stat_of("-x,", "-e", event, "./exact");
    expect(strncmp(ours, "8000,,", 6) == 0, "%s", ours);
    if (has_program("perf"))
        expect_text(run("perf", "stat", "-x,", "-e", event, "./exact").err, "8000,,");
}

TEST(a_watchpoint_counts_exactly_across_forks_and_threads)
{
    need_watchpoints();
    need_program("nm");
    expect_8000_like_perf(writes_in_exact());
}

TEST(a_tracepoint_counts_exactly_across_forks_and_threads)
{
    need_tracepoints();
    expect_8000_like_perf("syscalls:sys_enter_getppid");
}

TEST(a_uprobe_counts_exactly_and_never_makes_a_fork_fail)
{
    need_root();
    skip_unless(access("/sys/bus/event_source/devices/uprobe", F_OK) == 0,
                "the kernel has no uprobes");
    expect_text(stat_of("-x,", "-a", "-e", "uprobe:exact:probed", "./exact"), "8000,,");
    expect_text(stat_of("-x,", "-a", "-e", "uretprobe:./exact:probed", "./exact"), "8000,,");

    struct process process =
        run("./perflet", "stat", "-x,", "-e", "{cs,uprobe:exact:probed}", "./exact");
    expect_status(process, 0);
    expect_text(process.out, "\n1000,,");
    assert_int_equal(count_text(process.err, "cannot follow new threads and children"), 2);
}

TEST(a_kprobe_counts_exactly)
{
    need_root();
    skip_unless(access("/sys/bus/event_source/devices/kprobe", F_OK) == 0,
                "the kernel has no kprobes");
    expect_text(stat_of("-x,", "-e", "kprobe:__x64_sys_getppid", "./exact"), "8000,,");
}

/* The same text, with each number as N and without the prefix of a rate. */
static char *shape_of(const char *text)
{
    write_file("numbers", text, strlen(text));
    return output_of("sed", "-E",
                     "s|[KMG]?/sec|/sec|; s/ *[0-9][0-9.]*/N/g; s/task-clock:u/task-clock/",
                     "numbers");
}

static void expect_form_of_perf(const char *const *words)
{
    struct process ours = run_joined(NULL, WORDS("./perflet", "stat"), words);
    struct process theirs = run_joined(NULL, WORDS("perf", "stat"), words);
    expect_status(ours, 0);

    /* perf can miss the end of a brief command, and then prints one more interval. */
    char *their_shape = shape_of(theirs.err);
    if (strcmp(words[1], "-I") == 0)
        their_shape[strcspn(their_shape, "\n") + 1] = '\0';
    assert_string_equal(shape_of(ours.out), their_shape);
}

TEST(json_and_separated_fields_are_those_of_perf)
{
    need_sampling();
    need_program("perf");
    skip_unless(strstr(output_of("perf", "--version"), " 6.1."), "the forms are those of perf 6.1");
    static const char *const forms[] = {"--json", "-x;"};
    for (size_t i = 0; i < COUNT(forms); i++) {
        expect_form_of_perf(WORDS(forms[i], "-e", "task-clock,faults", "true"));
        expect_form_of_perf(WORDS(forms[i], "-r", "2", "-e", "task-clock,faults", "true"));
        expect_form_of_perf(WORDS(forms[i], "-I", "5000", "-e", "task-clock", "true"));
        if (geteuid() == 0)
            expect_form_of_perf(WORDS(forms[i], "-a", "-A", "-e", "cpu-clock", "true"));
        if (geteuid() == 0 && !may(MAY_SAMPLE_CYCLES))
            expect_form_of_perf(WORDS(forms[i], "true"));
    }
}

TEST(intervals_add_up_and_repeats_have_a_spread)
{
    need_watchpoints();
    need_program("nm");
    const char *event = writes_in_exact();
    const char *intervals =
        stat_of("-j", "-I", "5", "-e", event, "sh", "-c", "./exact; sleep 0.1; ./exact");
    assert_string_equal(
        query_json(
            intervals,
            "(len(rows) > 2, sum(float(r['counter-value']) for r in rows if r['event-runtime']))"),
        "(True, 16000.0)");

    /* 8,000, 16,000 and 24,000 have a mean of 16,000 with a standard error of 28.87%. */
    const char *growing = "echo ./exact >>runs; . ./runs";
    expect_text(stat_of("-x,", "-r", "3", "-e", event, "sh", "-c", growing),
                format("16000,,%s,28.87%%,", event));
}

TEST(a_running_process_is_counted_by_thread_until_it_ends)
{
    need_sampling();
    output_of("cp", "known", "a\"b\033,c");
    struct process busy = start(NULL, "./a\"b\033,c", "threads", "1");
    wait_until(count_text(output_of("ls", format("/proc/%d/task", busy.pid)), "\n") >= 3);
    const char *pid = format("%d", busy.pid);
    expect_text(stat_of("-x,", "--per-thread", "-e", "task-clock", "-t", pid, "true"),
                format("a\"b\\x1b\\x2cc-%s,", pid));
    const char *rows = stat_of("--json", "--per-thread", "-e", "task-clock", "-p", pid);
    assert_string_equal(query_json(rows, "{r['thread'].split('-')[0] for r in rows}"),
                        "{'a\"b\\x1b,c'}");
    assert_string_equal(query_json(rows, "[float(r['counter-value']) > 20 for r in rows[1:3]]"),
                        "[True, True]");
    finish(busy);
}

TEST(stat_ends_with_its_command_its_time_or_a_signal)
{
    need_sampling();
    struct process process = run("./perflet", "stat", "sh", "-c", "exit 3");
    expect_status(process, 3);
    expect_text(process.out, "CPUs utilized");
    expect_text(process.out, "seconds time elapsed");
    expect_status(run("./perflet", "stat", "no-such-command"), 127);
    expect_text(stat_of("--duration", "0.1", "sleep", "600"), "task-clock");

    /* Each run starts with the signals and limits that perflet was given. */
    const char *show = "grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n";
    const char *plain = output_of("sh", "-c", show);
    assert_string_equal(stat_of("-o", "/dev/null", "-r", "2", "sh", "-c", show),
                        format("%s%s", plain, plain));

    process = start(NULL, "./perflet", "stat", "-x,", "-I", "10", "-t", format("%d", getpid()),
                    "-e", "task-clock");
    wait_until(*read_file(format("/proc/self/fd/%d", process.out_fd), NULL));
    kill(process.pid, SIGINT);
    assert_int_equal(finish(process).status, 0);
}

TEST(a_cgroup_and_chosen_cpus_are_counted)
{
    need_root();
    need_watchpoints();
    skip_unless(strstr(read_file("/proc/self/mounts", NULL), "cgroup2") &&
                    !strstr(read_file("/proc/self/cgroup", NULL), "perf_event"),
                "the perf_event controller is not on cgroup v2");
    const char *cpu = format("%d", sched_getcpu());
    expect_text(stat_of("-x,", "--cgroup", "/", "-e", writes_in_exact(), "./exact"), "8000,,");
    expect_text(
        stat_of("-x,", "-A", "-C", cpu, "-e", writes_in_exact(), "taskset", "-c", cpu, "./exact"),
        format("CPU%s,8000,,", cpu));
}

TEST(an_ordinary_user_is_not_shown_a_false_zero)
{
    need_sampling_as_user();
    skip_unless(!may(MAY_SAMPLE_KERNEL_AS_USER), "ordinary users may measure the kernel");
    struct process process =
        run_with(&(struct launch){.as_user = true}, "./perflet", "stat", "-x,", "sleep", "0.01");
    expect_text(process.out, "<not counted>,,context-switches:u,");
    expect_text(process.out, ",,page-faults:u,");
    assert_int_equal(count_text(process.err, "user space only"), 1);
}

#define ROW(kind, event, count)                                                         \
    {                                                                                   \
        .unit = "", .scale = 1, .attr = {.type = (kind), .config = (event)}, .value = { \
            1,                                                                          \
            count,                                                                      \
            0                                                                           \
        }                                                                               \
    }

TEST(rates_are_counts_for_each_second_of_cpu_time)
{
    struct result rows[] = {
        ROW(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, 2e9),
        ROW(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 6e9),
        ROW(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 9e9),
        ROW(PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 1e9),
        ROW(PERF_TYPE_HW_CACHE, 0, 4000),
        ROW(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 8),
    };
    static const char *const expected[] = {"0.5 CPUs utilized", "3 GHz",   "4.5 G/sec",
                                           "500 M/sec",         "2 K/sec", "4 /sec"};
    struct results results = {.rows = rows, .count = COUNT(rows), .elapsed = {1, 4, 0}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct metric metric = results_metric(&results, &rows[i]);
        assert_string_equal(format("%g %s", metric.value, metric.unit), expected[i]);
    }
}

RUN_TESTS(CASE(a_watchpoint_counts_exactly_across_forks_and_threads),
          CASE(a_tracepoint_counts_exactly_across_forks_and_threads),
          CASE(a_uprobe_counts_exactly_and_never_makes_a_fork_fail), CASE(a_kprobe_counts_exactly),
          CASE(json_and_separated_fields_are_those_of_perf),
          CASE(intervals_add_up_and_repeats_have_a_spread),
          CASE(a_running_process_is_counted_by_thread_until_it_ends),
          CASE(stat_ends_with_its_command_its_time_or_a_signal),
          CASE(a_cgroup_and_chosen_cpus_are_counted),
          CASE(an_ordinary_user_is_not_shown_a_false_zero),
          CASE(rates_are_counts_for_each_second_of_cpu_time))
