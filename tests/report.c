/* `perflet report` on a made-up recording, whose every number is known. */
#include "invented.h"
#include "recording.h"
#include "viewing.h"

#include <perflet/report.h>

#include <sched.h>

static void make_recording(const char *comm)
{
    struct pfl_status inferred = {.inference = PFL_INFERENCE_LIVE_STACK, .exact_count = 3};
    struct pfl_status truncated = {.truncation = PERFLET_TRUNCATION_NO_BINARY};
    struct invention *app = invent("perf.data", "cpu-clock");
    invent_app_code(app, "/src/app.c", "a;b\n\033[2J\xff\"</i>");
    invent_thread(app, 7, 7, comm);
    invent_samples(app, 4, 100000000, EXACT, STACK(HASH, MAIN, START));
    invent_samples(app, 1, 200000000, EXACT, STACK(PARSE, MAIN, START));
    invent_samples(app, 2, 100000000, EXACT, STACK(WALK, WALK, MAIN, START));
    invent_samples(app, 1, 100000000, inferred, STACK(WALK, PARSE, MAIN, START));
    invent_samples(app, 2, 50000000, truncated, STACK(ODD));
    invent_end(app);
}

#define ODD_TEXT "a;b\\x0a\\x1b[2J\\xff\"</i>"
#define ODD_FOLDED "a:b\\x0a\\x1b[2J\\xff\"</i>"
#define HEADING                                   \
    "Samples: 10 of cpu-clock (1.00 s), 0 lost\n" \
    "Stacks:  7 exact, 1 inferred, 2 truncated (80.0% reach their root)\n\n"

TEST(the_table_weighs_by_period_and_counts_recursion_once)
{
    make_recording("app");
    struct process report = run("./perflet", "report");
    assert_string_equal(report.out,
                        HEADING "   Self   Total   Samples  Binary  Function\n"
                                " 40.00%  40.00%         4  app     hash [inlined] (app.c:40)\n"
                                " 30.00%  30.00%         3  app     walk (app.c:5)\n"
                                " 20.00%  70.00%         1  app     parse (app.c:3)\n"
                                " 10.00%  10.00%         2  app     " ODD_TEXT " (app.c:6)\n"
                                "  0.00%  90.00%         0  app     _start\n"
                                "  0.00%  90.00%         0  app     main\n");
    expect_text(report.err,
                "2 stacks are truncated (10.0% by weight): a binary could not be read\n");
    expect_text(report.err, "1 stack is partly inferred");

    assert_string_equal(
        output_of("./perflet", "report", "-s", " Total", "--no-inline", "--percent-limit", "50 %"),
        HEADING "   Self   Total   Samples  Binary  Function\n"
                "  0.00%  90.00%         0  app     _start\n"
                "  0.00%  90.00%         0  app     main\n"
                " 60.00%  70.00%         5  app     parse (app.c:31)\n"
                "                 (2 more below 50%)\n");
}

TEST(trees_go_down_to_callees_or_up_to_callers)
{
    make_recording("app");
    assert_string_equal(output_of("./perflet", "report", "--format", "TREE\r"),
                        HEADING "  Total    Self  Function, then its callees\n"
                                "100.00%          app\n"
                                " 90.00%           _start\n"
                                " 90.00%           |main\n"
                                " 70.00%  20.00%   | parse\n"
                                " 40.00%  40.00%   | |hash [inlined]\n"
                                " 10.00%  10.00%   | |walk\n"
                                " 20.00%           | walk\n"
                                " 20.00%  20.00%   |  walk\n"
                                " 10.00%           [truncated]\n"
                                " 10.00%  10.00%    " ODD_TEXT "\n");
    assert_string_equal(output_of("./perflet", "report", "--callers", "--percent-limit", "25"),
                        HEADING "  Total    Self  Function, then its callers\n"
                                " 40.00%  40.00%  hash [inlined]\n"
                                " 40.00%           parse\n"
                                " 40.00%            main\n"
                                " 40.00%             _start\n"
                                " 40.00%              app\n"
                                " 30.00%  30.00%  walk\n"
                                "                 (calls below 25% are left out)\n");
}

TEST(folded_lines_count_samples_or_periods)
{
    make_recording("x;y\n");
    assert_string_equal(folded(), "x:y\\x0a;[truncated];" ODD_FOLDED " 2\n"
                                  "x:y\\x0a;_start;main;parse 1\n"
                                  "x:y\\x0a;_start;main;parse;hash 4\n"
                                  "x:y\\x0a;_start;main;parse;walk 1\n"
                                  "x:y\\x0a;_start;main;walk;walk 2\n");
    make_recording("app");
    assert_string_equal(folded_with("--exact", "--no-inline", "--weight", "period"),
                        "app;[truncated];" ODD_FOLDED " 100000000\n"
                        "app;[truncated];parse;walk 100000000\n"
                        "app;_start;main;parse 600000000\n"
                        "app;_start;main;walk;walk 200000000\n");
    expect_text(folded_with("--lines"), ";main (app.c:2);parse (app.c:31);hash (app.c:40) 4\n");
    assert_string_equal(folded_with("-o", "out.txt", "--event", "CPU-clock"), "");
    assert_string_equal(read_file("out.txt", NULL), folded());
}

static const char *rows_of(const char *report)
{
    return strstr(report, "\n\n") + 2;
}

TEST(sort_keys_group_the_samples)
{
    invent_story();
    assert_string_equal(rows_of(report_with("--sort", "pid, TID", "--pid", "7")),
                        "   Self   Samples  Process  Thread\n"
                        " 88.89%       800  7:app    7:app\n"
                        " 11.11%       100  7:app    8:worker\n");
    assert_string_equal(
        rows_of(report_with("--sort", "comm,symbol,total", "--percent-limit", "60")),
        "   Self   Total   Samples  Command  Function\n"
        "  0.00%  80.00%         0  app      _start\n"
        "  0.00%  80.00%         0  app      main\n"
        " 20.00%  60.00%       200  app      parse\n"
        "                 (7 more below 60%)\n");
    assert_string_equal(rows_of(report_with("-s", "srcline", "--no-children", "-n", "--tid", "7")),
                        "   Self   Samples  Line\n"
                        " 50.00%       400  app.c:40\n"
                        " 25.00%       200  app.c:3\n"
                        " 25.00%       200  app.c:5\n");
    assert_string_equal(
        query_json(output_of("sh", "-c", "./perflet report -s dso --format json | tr -d '\n'"),
                   "rows[0]['groups']"),
        "[{'dso': 'app', 'samples': 1000, 'self': 1000000000, 'total': 1000000000}]");
    expect_text(run("./perflet", "report", "--sort", "comm,size").err, "'size' is no sort key");
}

TEST(real_processes_are_grouped_by_command_line_cpu_and_binary)
{
    need_sampling();
    need_program("taskset");
    int cpu = sched_getcpu();
    record("taskset", "-c", format("%d", cpu), "sh", "-c",
           "./known middle 0.3; ./known-fp split 0.1");
    const char *rows = rows_of(report_with("--sort", "cpu,cmdline"));
    const char *first = strstr(rows, format(" %-3d  ./known middle 0.3\n", cpu));
    expect(first && strstr(first, "  ./known-fp split 0.1\n"), "not in this order:\n%s", rows);
    expect_text(report_with("--sort", "comm,dso", "--no-children"), "  known-fp  known-fp\n");
    expect_text(on_terminal(26, "./perflet report --sort cmdline"), "  known middle 0");
}

/* The names are of a real compiler, and the truth is the loops' lengths. */
TEST(overloads_lambdas_and_static_functions_are_rows_of_their_own)
{
    static const char main_source[] =
        "volatile long sink;\n"
        "#define SPIN(n) for (long i = 0; i < (n) * 20000000L; i++) sink = i + __LINE__\n"
        "[[gnu::noinline]] void scale(int) { SPIN(8); }\n"
        "[[gnu::noinline]] void scale(double) { SPIN(2); }\n"
        "[[gnu::noinline]] static void helper() { SPIN(2); }\n"
        "void other();\n"
        "int main() { scale(1); scale(1.0); helper(); other(); [] { SPIN(2); }(); [] { SPIN(3); "
        "}(); }\n";
    static const char other_source[] = "extern volatile long sink;\n"
                                       "[[gnu::noinline]] static void helper() { for (long i = 0; "
                                       "i < 40000000; i++) sink = -i; }\n"
                                       "void other() { helper(); }\n";
    need_sampling();
    need_program("g++");
    write_file("main.cc", main_source, strlen(main_source));
    write_file("other.cc", other_source, strlen(other_source));
    output_of("g++", "-O1", "-g", "-o", "namesakes", "main.cc", "other.cc");
    record("-F", "4999", "./namesakes");

    const char *table = report_with("--no-children");
    for (const char *const *row =
             WORDS("  scale(int) (main.cc:3)\n", "  scale(double) (main.cc:4)\n",
                   "  helper [main.cc] (main.cc:5)\n", "  helper [other.cc] (other.cc:2)\n");
         *row; row++)
        expect_text(table, *row);
    assert_int_equal(count_text(table, "lambda"), 2);
    expect_no_text(folded_with("--focus", "scale(double)"), "scale(int)");
    expect_text(folded_with("--focus", "^scale$"), ";main;scale(int) ");
    assert_int_equal(count_text(report_with("--function", "scale"), "%  scale("), 2);
    assert_int_equal(count_text(output_of("./perflet", "annotate", "helper"), "Share:"), 2);
    expect_no_text(output_of("./perflet", "annotate", "scale(int)"), "\nscale(double)\n");
}

TEST(folded_code_says_that_it_is_one_of_several)
{
    struct invention *app = invent("perf.data", "cpu-clock");
    invent_code(app, MAIN,
                &(struct perflet_frame){.function = "decode", .flags = PERFLET_FRAME_FOLDED}, 1);
    invent_thread(app, 7, 7, "app");
    invent_samples(app, 3, 1000000, EXACT, STACK(MAIN));
    invent_end(app);
    assert_string_equal(folded_with("--focus", "^decode$"), "app;decode [or identical code] 3\n");
    expect_text(report_with("--function", "decode"), "  decode [or identical code]\n");
}

TEST(perfs_options_choose_the_nearest_view)
{
    make_recording("app");
    const char *const same[][2] = {
        {"-g", "--format tree"},
        {"-G --no-children", "--callees"},
        {"--no-children -g", "--callers"},
        {"-g graph,25,callee perf.data", "--callers --percent-limit 25"},
        {"--call-graph=fractal,srcline --sort comm,dso,sym", "--callees --lines"},
        {"-g folded,period", "--format folded --weight period"},
        {"-g none --children", "--sort total"},
        {"-g perf.data --format json", "--format json"},
        {"-c app", "--comm app"},
    };
    for (size_t i = 0; i < COUNT(same); i++)
        assert_string_equal(output_of("sh", "-c", format("./perflet report %s", same[i][0])),
                            output_of("sh", "-c", format("./perflet report %s", same[i][1])));
    expect_text(run("./perflet", "report", "-gpie").err, "-g takes graph");
    expect_no_text(report_with("--header-only"), "Samples:");
    expect_text(report_with("--header"), "cpu-clock\n");
}

static void note_row(const struct perflet_report_row *row, void *text)
{
    *(char **)text = format("%s%d %s %zu %.0f|%s\n", *(char **)text, row->kind,
                            row->function ?: "-", row->depth, row->total, row->text);
}

TEST(a_program_gets_the_rows_one_by_one)
{
    make_recording("app");
    struct perflet_profile *profile;
    struct perflet_report_options options = {.size = sizeof options,
                                             .format = PERFLET_REPORT_TREE,
                                             .function = "parse",
                                             .least_percent = 20};
    char *text = "";
    expect_ok(perflet_profile_open("perf.data", NULL, &profile, &error));
    expect_ok(perflet_report_rows(profile, &options, note_row, &text, &error));
    assert_string_equal(strstr(text, "\n1 ") + 1,
                        "1 - 0 0|  Total    Self  Function, then its callees\n"
                        "2 parse 0 70| 70.00%  20.00%  parse\n"
                        "2 hash 1 40| 40.00%  40.00%   hash [inlined]\n"
                        "3 - 0 0|                 (calls below 20% are left out)\n");
    expect_text(text, "0 - 0 0|Samples: 10 of");
    options.format = PERFLET_REPORT_JSON;
    assert_int_equal(perflet_report_rows(profile, &options, note_row, &text, NULL), -EINVAL);
    perflet_profile_close(profile);
}

static void expect_refusal(const char *const *words, const char *message)
{
    struct process process = run_joined(NULL, WORDS("./perflet", "report"), words);
    expect(process.status > 0 && !*process.out, "status %d with %s", process.status, process.out);
    expect_text(process.err, message);
    expect(count_text(process.err, "\n") == 1, "not one line:\n%s", process.err);
}

TEST(what_is_no_recording_is_one_message)
{
    make_recording("app");
    const char *before = folded();
    output_of("sh", "-c", ": >empty; mkfifo fifo; head -c 50 perf.data >stub; echo kept >out.txt");
    expect_refusal(WORDS("-i", "missing"), "cannot read missing: No such file");
    expect_refusal(WORDS("-i", "mix.py", "-o", "out.txt"), "mix.py is not a recording");
    expect_refusal(WORDS("-i", "known"), "known is not a recording");
    expect_refusal(WORDS("-i", "empty"), "it is empty");
    expect_refusal(WORDS("-i", "fifo"), "not a regular file");
    expect_refusal(WORDS("-i", "."), "holds no recording");
    expect_refusal(WORDS("-i", "stub"), "cut short");
    expect_refusal(WORDS("-o", "perf.data"), "must not overwrite");
    expect_refusal(WORDS("-o", "/dev/full"), "No space left");
    expect_refusal(WORDS("--event", "cycles"), "only cpu-clock");
    expect_refusal(WORDS("--format", "pie"), "text, tree, folded, json");
    assert_string_equal(read_file("out.txt", NULL), "kept\n");
    assert_string_equal(folded(), before);
}

TEST(damaged_names_are_not_shown)
{
    make_recording("app");
    size_t size;
    char *bytes = read_file("perf.data", &size);
    *(char *)memmem(bytes, size, "walk", 4) = 't';
    write_file("perf.data", bytes, size);
    struct process report = run("./perflet", "report", "--format=folded");
    expect_text(report.err, "names stored in perf.data are damaged");
    expect_text(report.err, "/gone/app is missing");
    expect_text(report.out, "app;app+0x100;app+0x200;app+0x500;app+0x500 2\n");
}

TEST(any_damage_gives_an_error_or_a_report)
{
    make_recording("app");
    size_t size;
    const char *intact = read_file("perf.data", &size);
    char *bytes = read_file("perf.data", &size);
    FILE *sink = fopen("/dev/null", "we");
    size_t reports = 0;
    for (int round = 0; round < 3000; round++) {
        memcpy(bytes, intact, size);
        for (uint64_t flips = random_below(4); flips; flips--)
            bytes[random_below(size)] = (char)random_word();
        write_file("damaged.data", bytes, round % 4 ? size : random_below(size));

        struct perflet_profile *profile;
        struct perflet_profile_options timed = {.size = sizeof timed,
                                                .flags = PERFLET_PROFILE_TIMES};
        if (perflet_profile_open("damaged.data", &timed, &profile, &error) < 0) {
            assert_true(error.code > 0 && error.code != ENOMEM && *error.message);
            continue;
        }
        struct perflet_report_options options = {.size = sizeof options,
                                                 .format = round % (PERFLET_REPORT_SPEEDSCOPE + 1)};
        expect_ok(perflet_report_write(profile, &options, sink, &error));
        perflet_profile_close(profile);
        reports++;
    }
    fclose(sink);
    assert_true(reports > 2000);
}

RUN_TESTS(CASE(the_table_weighs_by_period_and_counts_recursion_once),
          CASE(trees_go_down_to_callees_or_up_to_callers),
          CASE(folded_lines_count_samples_or_periods), CASE(what_is_no_recording_is_one_message),
          CASE(sort_keys_group_the_samples),
          CASE(real_processes_are_grouped_by_command_line_cpu_and_binary),
          CASE(overloads_lambdas_and_static_functions_are_rows_of_their_own),
          CASE(folded_code_says_that_it_is_one_of_several),
          CASE(perfs_options_choose_the_nearest_view), CASE(a_program_gets_the_rows_one_by_one),
          CASE(damaged_names_are_not_shown), CASE(any_damage_gives_an_error_or_a_report))
