/* The options of the commands: perf's, abbreviations, wrong values, and the corners of some. */
#include "recording.h"

static struct process run_line(const char *words)
{
    return run("sh", "-c", format("./perflet %s", words));
}

static void expect_refusal(const char *words, const char *message)
{
    struct process process = run_line(words);
    expect(process.status == 2 && strstr(process.err, message), "%s: status %d:\n%s", words,
           process.status, process.err);
}

TEST(every_option_of_perf_is_known)
{
    static const char *const commands[] = {"record", "report",   "script", "stat",
                                           "top",    "annotate", "evlist", "buildid-list"};
    need_program("perf");
    skip_unless(strstr(output_of("perf", "--version"), " 6.1."), "the table is that of perf 6.1");
    const char *unknown = "";
    for (size_t i = 0; i < COUNT(commands); i++) {
        char *options =
            output_of("sh", "-c",
                      "perf $0 -h 2>&1 | sed -nE 's/^    (-.|  )[, ] (--[a-zA-Z0-9_-]+)?.*/"
                      "\\1 \\2/p' | xargs -n 1 | grep .",
                      commands[i]);
        assert_true(count_text(options, "\n") > 8);
        /* Nothing is run: either "-h" or "--help" is read as an option. */
        for (const char *option; (option = strsep(&options, "\n")) && *option;) {
            const char *said = run("./perflet", commands[i], option, "-h", "--help").err;
            if (strstr(said, "has no option") || strstr(said, "is short for"))
                unknown = format("%s%s %s\n", unknown, commands[i], option);
        }
    }
    assert_string_equal(unknown, "");
}

TEST(refusals_name_the_option_and_the_alternative)
{
    expect_refusal("report --tui", "perf's --tui: for an interactive view");
    expect_refusal("stat -M IPC true", "perf's -M: ");
    expect_refusal("stat --per-core=x true", "perf's --per-core: use --per-cpu");
    expect_refusal("record -qu root true", "perf's -u: ");
    expect_refusal("record --nonsense true", "record has no option --nonsense");
    expect_refusal("record -Y true", "record has no option -Y");
    expect_refusal("record --quiet=1 true", "--quiet takes no value");
    expect_refusal("record --c 1 true", "--c is short for several options");
    expect_refusal("record --realtime", "--realtime needs a value");
}

TEST(perfs_options_are_listed_apart)
{
    expect_no_text(output_of("./perflet", "record", "--help"), "--no-buildid");
    expect_text(output_of("./perflet", "help", "record"), "--help-perf");
    const char *listed = output_of("./perflet", "record", "--help-perf");
    const char *refused = strstr(listed, "that are refused:\n");
    assert_non_null(refused);
    expect_text(listed, " --no-buildid ");
    expect_no_text(refused, " --no-buildid ");
    expect_text(refused, "  -u --uid\n      give that user's");
    /* A command's own option hides the table's. */
    expect_no_text(output_of("./perflet", "script", "--help-perf"), "--force");
}

TEST(abbreviations_of_the_first_release_keep_their_meaning)
{
    expect_refusal("record --a -p 1 true", "CPUs");       /* not --all-user */
    expect_refusal("record --f x true", "-F takes");      /* not --filter */
    expect_refusal("record --use=none true", "none");     /* --user-regs, not --user-callchains */
    expect_refusal("stat --inter x true", "-I takes");    /* not --interval-count */
    expect_refusal("stat --no -t 1 true", "--per-cpu");   /* --no-aggr, not --no-big-num */
    expect_refusal("report --sym none", "--symfs takes"); /* not --symbols */
    expect_refusal("script --s none", "--symfs takes");
    expect_status(run_line("record --de /nowhere --he"), 0); /* --debug-dir, not --delay */
}

TEST(wrong_values_and_combinations_are_refused)
{
    static const char *const cases[][2] = {
        {"record -k realtime true", "always those of CLOCK_MONOTONIC"},
        {"record --all-user --all-kernel true", "not both"},
        {"record --all-user --off-cpu true", "threads wait in the kernel"},
        {"stat --filter 'fd == 1' -e cs true", "must follow the -e"},
        {"stat -D -1 true", "milliseconds, not '-1'"},
        {"stat --timeout nan true", "milliseconds"},
        {"stat --interval-count 2 true", "goes with -I"},
        {"stat -n -e cs true", "-n times a command"},
        {"stat -n -x, true", "duration_time"},
        {"script --pid 1-3", "--pid takes numbers"},
        {"script --cpu 3-1", "--cpu takes numbers"},
        {"script --comms ,", "needs a value"},
        {"script --time 2,1", "--time takes"},
        {"script --time 5", "--time takes"},
        {"script --time 10%/0", "--time takes"},
        {"script --time 10%/11", "--time takes"},
        {"script --time 50%-20%", "--time takes"},
        {"script --time 10%/1 -i -", "needs a file"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_refusal(cases[i][0], cases[i][1]);
}

/* Options are read in order, so --help ends the command once the one before it is accepted. */
TEST(times_and_sizes_are_spelled_alike_in_every_option)
{
    for (const char *const *hour = WORDS("3600", "' 1 H '", "59m60s", "'60 minutes'", "3600000ms");
         *hour; hour++) {
        expect_status(run_line(format("top --window %s --help", *hour)), 0);
        expect_status(run_line(format("record --duration %s --keep=%s --help", *hour, *hour)), 0);
    }
    for (const char *const *more = WORDS("3601", "'1h 1s'", "60.1min", "3600001ms"); *more; more++)
        expect_refusal(format("top --window %s", *more), "at most 3600 s");
    for (const char *const *wrong = WORDS("''", "0", "-1s", "1h-30m", "1h30", "infs", "2x"); *wrong;
         wrong++)
        expect_refusal(format("stat --duration=%s true", *wrong), "--duration takes");

    expect_status(run_line("record --heap=1GiB -m '8 mb' --switch-output=1.5KiB --help"), 0);
    expect_refusal("record --heap=1025MB true", "--heap takes");
    expect_refusal("record -F 1kb true", "-F takes");
}

TEST(slices_of_time_add_up_and_an_empty_choice_is_said)
{
    need_sampling();
    record("./known", "middle", "0.1");
    const char *all = run_line("script -F time --ns").out;
    for (unsigned parts = 2; parts < 8; parts++) {
        const char *joined = "";
        for (unsigned i = 1; i <= parts; i++)
            joined = format(
                "%s%s", joined,
                run_line(format("script -F time --ns --time %.12f%%/%u", 100.0 / parts, i)).out);
        assert_string_equal(joined, all);
    }
    const char *first = format("%.*s", (int)strcspn(all, ":"), all);
    assert_int_equal(
        count_text(run_line(format("script -F time --time '%s , %s'", first, first)).out, "\n"), 1);
    assert_string_equal(run_line(format("script -F time --ns --time ',0.5 %s,'", first)).out, all);
    expect_text(run_line("script --time 0,0.001").err, "none of the ");
}

TEST(the_kernel_alone_is_refused_to_those_who_may_not_measure_it)
{
    need_sampling_as_user();
    skip_unless(!may(MAY_SAMPLE_KERNEL_AS_USER), "ordinary users may measure the kernel");
    static const char *const commands[] = {"stat", "record"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        struct process process = run_with(&(struct launch){.as_user = true}, "./perflet",
                                          commands[i], "-o", "/dev/null", "--all-kernel", "true");
        expect_status(process, 1);
        expect_text(process.err, "you may not measure the kernel");
    }
}

TEST(a_pipe_holds_what_a_file_holds)
{
    static const char *const options[] = {"", "-z", "--off-cpu", "-e cpu-clock,page-faults -d"};
    need_sampling();
    for (size_t i = 0; i < COUNT(options); i++) {
        if (strcmp(options[i], "--off-cpu") == 0 && !may(MAY_SAMPLE_KERNEL))
            continue;
        struct process process = run_line(
            format("record %s -o - ./known middle 0.05 | tee piped | ./perflet report -i - "
                   "--format folded",
                   options[i]));
        expect_status(process, 0);
        expect_all(process.out, IN_SPIN, FROM_MAIN ";middle;spin");
        expect_text(process.err, format("Samples: %ld of ", samples_matching(process.out, "^")));
        if (has_program("perf"))
            assert_string_equal(
                output_of("sh", "-c", "perf script -i - -G -F tid,time,period <piped"),
                run_line("script -i piped -G -F tid,time,period").out);
    }
    assert_int_equal(access("-", F_OK), -1);
    expect_text(run_line("record -o - ./known middle 0.3 | true").err,
                "cannot write the standard output: Broken pipe");
}

TEST(a_delay_that_outlasts_the_command_is_said)
{
    need_sampling();
    struct process process = run_line("record -D 600s -o /dev/null ./known middle 0.05");
    expect_text(process.err, "ended within the --delay");
    expect_text(process.err, "Samples: 0 of");
    process = run_line("stat -x, -D 600000 -e task-clock ./known middle 0.05");
    expect_text(process.err, "ended within the --delay");
    expect_text(process.out, "<not counted>,msec");
}

TEST(command_lines_can_be_left_out_of_a_recording)
{
    need_sampling();
    for (int is_left_out = 0; is_left_out < 2; is_left_out++) {
        size_t size;
        record(is_left_out ? "--no-command-lines" : "-g", "./known", "middle", "0.2", "hunter2");
        const char *bytes = read_file("perf.data", &size);
        assert_int_equal(memmem(bytes, size, "hunter2", 7) == NULL, is_left_out);
    }
}

RUN_TESTS(CASE(a_pipe_holds_what_a_file_holds), CASE(a_delay_that_outlasts_the_command_is_said),
          CASE(command_lines_can_be_left_out_of_a_recording), CASE(every_option_of_perf_is_known),
          CASE(refusals_name_the_option_and_the_alternative), CASE(perfs_options_are_listed_apart),
          CASE(abbreviations_of_the_first_release_keep_their_meaning),
          CASE(wrong_values_and_combinations_are_refused),
          CASE(times_and_sizes_are_spelled_alike_in_every_option),
          CASE(slices_of_time_add_up_and_an_empty_choice_is_said),
          CASE(the_kernel_alone_is_refused_to_those_who_may_not_measure_it))
