/* What all views share: filters, terminals, pipes, help, and names that must stay text. */
#include "invented.h"
#include "recording.h"
#include "viewing.h"

static const char *const formats[] = {"text", "tree",  "folded",  "json",      "html",
                                      "svg",  "pprof", "firefox", "speedscope"};

TEST(filters_choose_samples)
{
    invent_story();
    assert_string_equal(folded_with("--time", "0.5505, 650.5ms"),
                        "app;_start;main;parse 50\napp;_start;main;walk;walk 50\n");
    assert_string_equal(folded_with("--time", "1000.5505,1000.6505"), /* timestamps */
                        folded_with("--time", "0.5505-0.6505"));
    assert_string_equal(folded_with("--time", ",0.1"), "app;_start;main;parse;hash 100\n");
    assert_string_equal(folded_with("--tid", "8"), "worker;_start;main;parse;walk 100\n");
    assert_string_equal(folded_with("--comm", " WORKER\r"), folded_with("--tid", "8"));
    assert_string_equal(folded_with("--pid", "7"), folded_with("--tid", "7, 8"));
    assert_int_equal(samples_matching(folded_with("--pid", "7", "--pid", "9"), "^"), 1000);
    assert_int_equal(samples_matching(folded_with("--focus", "^WALK$|hash"), "^"), 700);
    assert_string_equal(folded_with("--focus", "parse", "--ignore", "walk|hash"),
                        "app;_start;main;parse 200\n");
    assert_string_equal(folded_with("--percent-limit", "25"),
                        "[small calls] 200\napp;_start;main;[small calls] 200\n"
                        "app;_start;main;parse 200\napp;_start;main;parse;hash 400\n");
    expect_text(report_with("--tid", "8"), "Filter:  tid 8 (keeps 10.0%)\n");
}

TEST(a_name_finds_itself)
{
    const char *const names[] = {"libz.so.1+0x159c0", "V::operator[]",   "V::operator||",
                                 "V::operator*",      "pkg.(*T).Run",    "lambda$main$0",
                                 "JS:*total",         "pair<a, b>::swap"};
    struct invention *app = invent("perf.data", "cpu-clock");
    invent_app_code(app, "app.c", "");
    invent_thread(app, 7, 7, "app");
    invent_samples(app, 100, 1000000, EXACT, STACK(MAIN));
    for (size_t i = 0; i < COUNT(names); i++) {
        invent_code(app, 0x1000 + i, &(struct perflet_frame){.function = names[i]}, 1);
        invent_samples(app, 1, 1000000, EXACT, STACK(0x1000 + i));
    }
    invent_end(app);
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *alone = format("app;%s 1\n", names[i]);
        assert_string_equal(folded_with("--focus", names[i]), alone);
        assert_string_equal(folded_with("--symbols", names[i]), alone);
        assert_int_equal(samples_matching(folded_with("--ignore", names[i]), "^"),
                         99 + COUNT(names));
    }
    assert_string_equal(folded_with("--focus", "OPERATOR||"), "app;V::operator|| 1\n");
    assert_string_equal(folded_with("--focus", "main$"), "app;main 100\n");
    assert_string_equal(folded_with("--focus", "[blocked]"), "");
}

TEST(a_mark_is_found_only_by_its_whole_spelling)
{
    invent_story();
    const char *wait = "worker;_start;main;walk;[blocked] 500000\n";
    assert_string_equal(folded_with("--event", "wall", "--focus", "[blocked]"), wait);
    assert_string_equal(folded_with("--event", "wall", "--focus", "\\[blocked\\]|none"), wait);
    assert_string_equal(folded_with("--event", "off-cpu", "--ignore", "lock"), wait);
    assert_int_equal(samples_matching(folded_with("--ignore", "[truncated]"), "^"), 900);
}

TEST(filters_on_the_innermost_function_choose_samples)
{
    invent_story();
    assert_int_equal(samples_matching(folded_with("-S", "walk, HASH"), "^"), 700);
    assert_int_equal(samples_matching(folded_with("-S", "parse"), "^"), 600); /* hash is inlined */
    assert_string_equal(folded_with("-S", "main"), "");
    assert_string_equal(folded_with("--dsos", "/gone/app"), folded_with("-d", "other,app"));
    assert_int_equal(samples_matching(folded_with("-d", "app"), "^"), 1000);
    assert_string_equal(folded_with("-d", "[kernel.kallsyms]"), "");
}

TEST(parts_of_a_recording_add_up_to_the_whole)
{
    invent_story();
    long sum = 0;
    for (int part = 1; part <= 8; part++)
        sum += samples_matching(
            folded_with("--event", "cpu-clock", "--time", format("12.5%%/%d", part)), "^");
    assert_int_equal(sum, 1000);
    assert_string_equal(folded_with("--time", "10%/1"), "app;_start;main;parse;hash 150\n");
    assert_string_equal(folded_with("--time", "10%/2,10%/3"), folded_with("--time", "10%-30%"));
}

TEST(a_reduced_view_says_so_and_keeps_true_figures)
{
    invent_story();
    const char *json =
        output_of("sh", "-c", "./perflet report --format json --percent-limit 25 | tr -d '\n'");
    expect_text(json, "calls below 25% merged into [small calls]");
    assert_string_equal(
        query_json(json, "[(f['name'], f['self'] // 10**6, f['total'] // 10**6) for f in "
                         "rows[0]['functions'] if f['name'] in ('main', 'walk', '[small calls]')]"),
        "[('main', 0, 900), ('walk', 300, 300), ('[small calls]', 0, 400)]");
    expect_text(report_with("--exact"), "Filter:  inferred frames cut off\n");
}

TEST(notices_are_about_what_is_shown)
{
    invent_story();
    const char *all = run("./perflet", "report").err;
    expect_text(all, "100 stacks are truncated (10.0% by weight)");
    expect_text(all, "100 stacks are partly inferred (10.0% by weight)");
    const char *worker = run("./perflet", "report", "--event", "wall", "--tid", "8").err;
    expect_text(worker, "100 stacks are partly inferred (16.7% by weight)");
    expect_no_text(worker, "truncated");
    expect_no_text(run("./perflet", "report", "--event", "off-cpu").err, "stacks are");
    expect_no_text(report_with("--format", "json", "--tid", "7"), "stacks are");
    expect_text(all, "5 records were lost because a ring was full, as happens when many threads");
    expect_no_text(all, "-F");
}

TEST(lost_dropped_and_throttled_are_one_figure)
{
    struct invention *app = invent("perf.data", "cpu-clock");
    invent_app_code(app, "app.c", "");
    invent_thread(app, 7, 7, "app");
    invent_samples(app, 10, 1000000, EXACT, STACK(MAIN));
    invent_drops(app, 300);
    invent_throttle(app);
    invent_throttle(app);
    invent_end(app);
    struct process report = run("./perflet", "report");
    expect_text(report.out, ", at least 302 lost\n");
    expect_text(report.err, "300 samples were dropped");
    expect_text(report.err, "paused sampling 2 times");
    expect_text(report.err, "sample less often (record's -F)");
    expect_text(report_with("--format", "json"),
                "\"lost\":0,\"dropped\":300,\"throttles\":2,\"unsampled\":null");
}

/* The truth is the kernel's account, which the shell's `times` prints. */
TEST(cpu_time_without_samples_is_in_every_heading)
{
    need_sampling();
    struct process dd = record("-e", "cpu-clock:u", "bash", "-c",
                               "timeout 0.5 dd if=/dev/urandom of=/dev/null bs=1M; times");
    double system = strtod(strrchr(dd.out, 'm') + 1, NULL);
    double unsampled =
        strtod(strstr(report_with("--format", "json"), "\"unsampled\":") + 12, NULL) / 1e9;
    expect(unsampled > 0.8 * system - 0.02 && unsampled < 1.2 * system + 0.05, "%f s, not %f s",
           unsampled, system);
    for (const char *const *name = WORDS("text", "tree", "svg", "firefox"); *name; name++)
        expect_text(report_with("--format", *name), "s unsampled (");
    expect_text(report_with("--time", "0.1,0.2"), "% of the whole recording's CPU time)");
}

TEST(an_empty_view_says_why)
{
    invent_story();
    expect_text(run("./perflet", "report", "--pid", "1").err, "keep none of the 1000 samples");
    expect_text(run("./perflet", "report", "--time", "7,8").err, "the recording is 1.500 s long");
    struct invention *idle = invent("perf.data", "cpu-clock");
    invent_thread(idle, 7, 7, "app");
    invent_end(idle);
    expect_text(run("./perflet", "report").err, "the target was waiting, or ran for less than");
    expect_text(report_with("--format", "json"), "the target was waiting");
}

TEST(a_range_of_time_cuts_a_wait)
{
    invent_story();
    assert_string_equal(folded_with("--event", "off-cpu", "--time", "1.1,1.3"),
                        "worker;_start;main;walk;[blocked] 200000\n");
    expect_text(report_with("--event", "wall"),
                "1.50 s wall (1.00 s on the CPU, 500.0 ms blocked, 0.0 ms preempted)");
}

TEST(every_format_takes_filters_and_their_empty_result)
{
    invent_story();
    for (size_t i = 0; i < COUNT(formats); i++) {
        report_with("--format", formats[i], "--tid", "8", "-o", "some");
        report_with("--format", formats[i], "--tid", "1", "-o", "none");
        if (strcmp(formats[i], "html") == 0) /* its tests are in a browser */
            continue;
        assert_int_equal(run("zgrep", "-aq", "walk", "some").status, 0);
        assert_int_equal(run("zgrep", "-aq", "hash", "some").status, 1);
        assert_int_equal(run("zgrep", "-aq", "walk", "none").status, 1);
    }
}

TEST(bad_filters_are_refused_before_anything_is_written)
{
    static const char *const cases[][3] = {
        {"--focus", "(", "no regular expression"},
        {"--pid", "7,x", "no list of process"},
        {"--time", "2,1", "must end after"},
        {"--time", "soon", "FROM,TO"},
        {"--percent-limit", "101", "from 0 to 100"},
        {"--time", "10%/1,10%/3", "one range"},
        {"--time", "10%/11", "10%/2"},
        {"--sort", "comm", "goes with --format text"},
    };
    invent_story();
    write_file("out.html", "kept", 4);
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct process report =
            run("./perflet", "report", "-o", "out.html", cases[i][0], cases[i][1]);
        expect_status(report, 2);
        expect_text(report.err, cases[i][2]);
    }
    assert_string_equal(read_file("out.html", NULL), "kept");
}

static void expect_harmless(struct process process)
{
    expect_status(process, 0);
    const char *text = format("%s%s", process.out, process.err);
    expect(!strpbrk(text, "\033\r\xff\xfe\xc3"), "raw bytes in:\n%s", text);
    expect_text(text, "\\x1b[2J");
}

TEST(odd_names_stay_text_in_every_output)
{
    invent_story();
    for (size_t i = 0; i < COUNT(formats); i++)
        if (strcmp(formats[i], "html") != 0 && strcmp(formats[i], "pprof") != 0)
            expect_harmless(run("./perflet", "report", "--lines", "--format", formats[i]));
    expect_harmless(run("./perflet", "annotate", ODD_SHOWN));
    expect_harmless(run("./perflet", "report", "--sort", "pid,tid,comm,srcline,srcfile,sym"));
    expect_harmless(run("./perflet", "report", "--focus", "\033\\[2J", "--comm", "\033[2J"));

    struct invention *other = invent(ODD_FILE ".data", "cpu-clock");
    invent_app_code(other, "app.c", "");
    invent_thread(other, 1, 1, "app");
    invent_samples(other, 1000, 1000000, EXACT, STACK(MAIN, START));
    invent_end(other);
    for (const char *const *name = WORDS("text", "json", "folded", "svg"); *name; name++)
        expect_harmless(run("./perflet", "diff", "--format", *name, ODD_FILE ".data", "perf.data"));
}

static const char *const commands[] = {
    "report",         "report --format tree",    "report --callers --event wall",
    "annotate parse", "diff old.data perf.data", "report --sort comm,sym",
};

static void invent_old_and_new(void)
{
    invent_story();
    struct invention *old = invent("old.data", "cpu-clock");
    invent_app_code(old, "app.c", "");
    invent_thread(old, 1, 1, "app");
    invent_samples(old, 1000, 1000000, EXACT, STACK(HASH, MAIN, START));
    invent_end(old);
}

TEST(rows_fit_a_narrow_terminal)
{
    invent_old_and_new();
    for (size_t i = 0; i < COUNT(commands); i++) {
        for (unsigned short columns = 40; columns <= 80; columns += 20) {
            char *text =
                on_terminal(columns, format("NO_COLOR=1 ./perflet %s 2>/dev/null", commands[i]));
            expect_text(text, "parse");
            for (char *line; (line = strsep(&text, "\n"));)
                expect(strlen(line) <= columns, "%s at %d: %s", commands[i], columns, line);
        }
        on_terminal(3, format("./perflet %s", commands[i]));
    }
}

TEST(colour_is_for_terminals_that_want_it)
{
    invent_old_and_new();
    for (const char *const *words = WORDS("annotate parse", "diff old.data perf.data"); *words;
         words++) {
        expect_text(on_terminal(80, format("./perflet %s", *words)), "\033[");
        expect_no_text(on_terminal(80, format("NO_COLOR=1 ./perflet %s", *words)), "\033");
        expect_no_text(on_terminal(80, format("TERM=dumb ./perflet %s", *words)), "\033");
        expect_no_text(on_terminal(80, format("./perflet %s | cat", *words)), "\033");
    }
    expect_text(on_terminal(80, "! ./perflet report --format pprof"), "is binary");
}

TEST(a_closed_pipe_ends_the_output_quietly)
{
    static const char script[] =
        "import os, subprocess, sys\n"
        "reading, writing = os.pipe()\n"
        "os.close(reading)\n"
        "for restore in True, False:\n" /* Python ignores SIGPIPE, and so then does its child */
        "    print(subprocess.run(['./perflet'] + sys.argv[1].split(), stdout=writing,\n"
        "                         restore_signals=restore).returncode)";
    invent_old_and_new();
    for (size_t i = 0; i < COUNT(formats) + COUNT(commands); i++) {
        struct process python = run("/usr/bin/python3", "-c", script,
                                    i < COUNT(formats) ? format("report --format %s", formats[i])
                                                       : commands[i - COUNT(formats)]);
        assert_string_equal(python.out, "-13\n1\n");
        assert_string_equal(python.err, "");
    }
}

TEST(slow_work_shows_progress_on_a_terminal_only)
{
    invent_story();
    const char *slowly = "{ sleep 2; cat perf.data; } | ./perflet report -i - --format folded";
    struct process plain = start(NULL, "sh", "-c", slowly);
    const char *text = on_terminal(80, slowly);
    expect_text(text, "\rperflet: reading ");
    expect_text(text, " s\033[K\r\033[K<b>");
    plain = finish(plain);
    expect_status(plain, 0);
    expect_no_text(plain.err, "\r");
}

TEST(every_help_has_an_example)
{
    char *rest = output_of("./perflet", "--help");
    size_t count = 0;
    expect_text(rest, "Example");
    for (char *line, name[16]; (line = strsep(&rest, "\n")) && !strstr(line, "Example");) {
        if (strncmp(line, "  ", 2) != 0 || sscanf(line, "%15s", name) != 1)
            continue;
        const char *example = strstr(output_of("./perflet", name, "--help"), "\nExample");
        expect(example && strstr(example, format("perflet %s", name)), "%s has no example", name);
        count++;
    }
    assert_true(count >= 10);
}

RUN_TESTS(CASE(filters_choose_samples), CASE(a_name_finds_itself),
          CASE(a_mark_is_found_only_by_its_whole_spelling),
          CASE(filters_on_the_innermost_function_choose_samples),
          CASE(parts_of_a_recording_add_up_to_the_whole),
          CASE(a_reduced_view_says_so_and_keeps_true_figures),
          CASE(notices_are_about_what_is_shown), CASE(lost_dropped_and_throttled_are_one_figure),
          CASE(cpu_time_without_samples_is_in_every_heading), CASE(an_empty_view_says_why),
          CASE(a_range_of_time_cuts_a_wait),
          CASE(every_format_takes_filters_and_their_empty_result),
          CASE(bad_filters_are_refused_before_anything_is_written),
          CASE(odd_names_stay_text_in_every_output), CASE(rows_fit_a_narrow_terminal),
          CASE(colour_is_for_terminals_that_want_it), CASE(a_closed_pipe_ends_the_output_quietly),
          CASE(slow_work_shows_progress_on_a_terminal_only), CASE(every_help_has_an_example))
