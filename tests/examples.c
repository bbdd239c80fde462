/* Each example runs, for an ordinary user where it should, and prints the right result. */
#include "test.h"

static const char *output_for_user(const char *example)
{
    struct process process = run_with(&(struct launch){.as_user = true}, example);
    expect_status(process, 0);
    return process.out;
}

TEST(self_profile_prints_chains_of_at_most_ten_frames)
{
    need_sampling_as_user();
    char *rest = format("%s", output_for_user("./self-profile"));
    expect_text(rest, "fibonacci(33) = 3524578\n");
    assert_true(count_text(rest, "sample ") > 20);
    const char *call = output_of("sh", "-c", "grep -n 'fibonacci(n - 1)' \"$0\" | cut -d: -f1",
                                 SOURCE_DIRECTORY "/examples/self-profile.c");
    assert_true(count_text(rest, format("examples/self-profile.c:%s", call)) > 100);

    size_t deepest = 0;
    size_t depth = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        depth = strncmp(line, "    fibonacci at ", 17) == 0 ? depth + 1 : 0;
        deepest = depth > deepest ? depth : deepest;
    }
    assert_int_equal(deepest, 10);
}

TEST(task_clock_counts_only_while_enabled)
{
    need_sampling_as_user();
    const char *out = output_for_user("./task-clock");
    expect_text(out, format("perf_event_paranoid: %s",
                            read_file("/proc/sys/kernel/perf_event_paranoid", NULL)));

    /* It works for 50 ms twice. Time that a host steals counts too, so the least of several is
     * judged. */
    long least = LONG_MAX;
    for (int i = 0; i < 5; i++) {
        long count = strtol(strstr(output_for_user("./task-clock"), "task-clock: ") + 12, NULL, 10);
        least = count < least ? count : least;
    }
    assert_in_range(least, 45000000, 90000000);
}

RUN_TESTS(CASE(self_profile_prints_chains_of_at_most_ten_frames),
          CASE(task_clock_counts_only_while_enabled))
