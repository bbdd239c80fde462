/* Each example runs, for an ordinary user where it should, and prints the right result. */
#include "machine.h"
#include "recording.h"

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

TEST(deferred_chains_prints_stitched_stacks_or_says_why_not)
{
    need_sampling_as_user();
    const char *outputs[] = {output_for_user("./deferred-chains"), output_of("./deferred-chains")};
    for (size_t i = 0; i < COUNT(outputs); i++) {
        const char *kind = strstr(outputs[i], "needs Linux 6.19") ? "ordinary: " : "stitched: ";
        assert_true(count_text(outputs[i], kind) > 3);
        assert_true(count_text(outputs[i], "system_call_loop < main") > 3);
    }
    if (may(MAY_SAMPLE_KERNEL))
        assert_true(count_text(outputs[1], "ksys_read < ") > 3);
}

TEST(bpf_filter_keeps_the_odd_pages)
{
    need_root();
    struct process process = run("./bpf-filter");
    skip_unless(!strstr(process.err, "cannot load"), "BPF programs cannot be loaded");
    assert_string_equal(process.out, "without the program: 100 even and 100 odd pages\n"
                                     "with the program: 0 even and 100 odd pages\n");
}

TEST(interrupt_regs_prints_the_childs_registers)
{
    need_sampling_as_user();
    skip_unless(access("assembly", X_OK) == 0, "it names x86-64 registers");
    struct process process = finish(start(&(struct launch){.as_user = true}, "./interrupt-regs"));
    expect_status(process, 0);
    expect_text(process.err, may(MAY_SAMPLE_CYCLES) ? "instructions" : "cpu-clock");
    assert_int_equal(count_text(process.out, "\n"), 50);
    assert_int_equal(count_text(process.out, " rbp=0x"), 50);
    assert_true(count_text(process.out, " rsp=0x7f") > 0 &&
                count_text(process.out, " rip=0x0\n") == 0);
    expect_text(process.out, format("rax=0x%x ", process.pid)); /* what getppid() returns */
}

static long number_after(const char *text, const char *first, const char *second)
{
    expect_text(text, first);
    expect_text(strstr(text, first), second);
    return strtol(strstr(strstr(text, first), second) + strlen(second), NULL, 10);
}

TEST(context_switches_tells_blocking_from_preemption)
{
    need_sampling_as_user();
    const char *out = output_for_user("./context-switches");
    assert_in_range(number_after(out, "sleeping", "blocked "), 4, 8);
    assert_true(number_after(out, "sleeping", "times for ") >= 39);
    assert_true(number_after(out, "competing", "preempted ") >= 1);
    assert_in_range(number_after(out, "competing", "blocked "), 0, 3);
}

TEST(flight_recorder_holds_only_the_last_moments)
{
    need_sampling_as_user();
    skip_unless(getpagesize() == 4096, "a ring of one page holds all of the run");
    const char *out = output_for_user("./flight-recorder");
    expect_no_text(out, "start_up");
    expect_text(out, ": serve\n");
    expect_text(strstr(out, ": serve\n"), ": go_wrong\n");
}

TEST(watchpoint_names_each_writer_and_no_reader)
{
    need_sampling_as_user();
    need_watchpoints();
    const char *out = output_for_user("./watchpoint");
    assert_int_equal(count_text(out, "\n"), 3);
    assert_int_equal(count_text(out, "written by deposit at "), 2);
    assert_int_equal(count_text(out, "written by embezzle at "), 1);
    assert_int_equal(count_text(out, "examples/watchpoint.c:"), 3);
}

TEST(counter_group_sees_each_page_fault_once)
{
    need_sampling_as_user();
    const char *out = output_for_user("./counter-group");
    assert_true(number_after(out, "first pass", "page-faults=") >= 4096);
    assert_in_range(number_after(out, "second pass", "page-faults="), 0, 10);
    assert_true(number_after(out, "second pass", "task-clock=") > 0);
    assert_int_equal(strstr(out, "cycles=") != NULL, may(MAY_SAMPLE_CYCLES));
}

TEST(profile_region_has_whole_stacks_of_that_region_only)
{
    need_sampling_as_user();
    const char *out = output_for_user("./profile-region");
    expect_share(out, "^", "^profile-region" FROM_MAIN ";[^;]*qsort", 0.95, 1);
    expect_text(out, ";compare ");
    expect_no_text(out, "shuffle");
}

TEST(live_samples_prints_whole_stacks)
{
    need_sampling();
    const char *out = output_of("./live-samples", "./known", "noreturn", "0.5");
    assert_true(count_text(out, " spin middle last_words noreturn main ") > 20);
}

TEST(read_samples_prints_each_sample_of_a_file)
{
    need_sampling();
    record("-e", "cpu-clock:u", "./known", "huge", "0.1");
    const char *out = output_of("./read-samples");
    assert_int_equal(count_text(out, "\n"), open_summary()->samples);
    expect_text(out, " spin (7 frames, 3 exact)");
}

TEST(spans_marks_its_requests)
{
    need_sampling();
    expect_text(record("-e", "cpu-clock", "./spans").out, "request 700 was slow");
    expect_text(folded_with("--span=query"), ";handle_request;work");
}

RUN_TESTS(CASE(spans_marks_its_requests), CASE(live_samples_prints_whole_stacks),
          CASE(read_samples_prints_each_sample_of_a_file),
          CASE(self_profile_prints_chains_of_at_most_ten_frames),
          CASE(task_clock_counts_only_while_enabled),
          CASE(deferred_chains_prints_stitched_stacks_or_says_why_not),
          CASE(bpf_filter_keeps_the_odd_pages), CASE(interrupt_regs_prints_the_childs_registers),
          CASE(context_switches_tells_blocking_from_preemption),
          CASE(flight_recorder_holds_only_the_last_moments),
          CASE(watchpoint_names_each_writer_and_no_reader),
          CASE(counter_group_sees_each_page_fault_once),
          CASE(profile_region_has_whole_stacks_of_that_region_only))
