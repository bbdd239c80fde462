/* `perflet diff`, on made-up runs whose truth is known and on a real rebuild. */
#include "invented.h"
#include "recording.h"
#include "viewing.h"

#include <perflet/report.h>

#include <math.h>

enum {
    FUNCTIONS = 40,
    SAMPLES = 5000,
    ROUNDS = 100,
    MS = 1000000,
};

/* Function n is called f<n>. Its usual share is in proportion to 1 / (n + 1). */
struct simulation {
    const char *event; /* cpu-clock by default */
    int functions;     /* FUNCTIONS by default */
    int changed;       /* the function whose work changes */
    double slowness;   /* of the machine */
    double unevenness; /* the most by which each function differs from that */
    double factor;     /* of the changed function's work; 0 for none */
    double hot_share;  /* if not 0, f0's usual share */
};

/* From 1 - `most` to 1 + `most`. */
static double jitter(double most)
{
    return 1 + most * ((double)random_below(2001) / 1000 - 1);
}

static double any_machine(void)
{
    return jitter(0.08);
}

/* A Poisson distribution: the arrivals of a random process within a span of time. */
static long count_samples(double mean)
{
    long count = 0;
    while ((mean += log((double)(random_below(1 << 30) + 1) / (1 << 30))) > 0)
        count++;
    return count;
}

static void simulate_run(const char *path, struct simulation run)
{
    struct invention *file = invent(path, run.event ?: "cpu-clock");
    uint64_t shift = 0x1000 * (1 + random_below(100)); /* as after a rebuild */
    int functions = run.functions ?: FUNCTIONS;
    double others = 0;
    for (int n = 1; n < functions; n++)
        others += 1.0 / (n + 1);
    double hot_share = run.hot_share > 0 ? run.hot_share : 1 / (1 + others);

    invent_app_code(file, "app.c", "");
    invent_thread(file, 7, 7, "app");
    for (int n = 0; n < functions; n++) {
        double share = n ? (1 - hot_share) / (n + 1) / others : hot_share;
        double work = n == run.changed && run.factor > 0 ? run.factor : 1;
        uint64_t offset = shift + (uint64_t)n;
        invent_code(file, offset, &(struct perflet_frame){.function = format("f%d", n)}, 1);
        invent_samples(
            file, count_samples(SAMPLES * share * work * run.slowness * jitter(run.unevenness)), MS,
            EXACT, STACK(offset, MAIN, START));
    }
    invent_end(file);
}

/* Two runs of `run` on machines that vary by 8%. Only the new one has its change and slowness. */
static void simulate(struct simulation run)
{
    struct simulation old = run;
    old.slowness = any_machine();
    old.factor = 0;
    simulate_run("perf.data.old", old);
    run.slowness = (run.slowness > 0 ? run.slowness : 1) * any_machine();
    simulate_run("perf.data", run);
}

/* `planted` is a fraction of the whole, which f1 does on top of its usual 12%. */
static void invent_run(const char *path, const char *event, double slowness, double planted)
{
    simulate_run(path, (struct simulation){event, .slowness = slowness, .changed = 1,
                                           .factor = 1 + planted / 0.117});
}

static char *compare(const char *focus, double *growth)
{
    struct perflet_profile *profiles[2];
    expect_ok(perflet_profile_open("perf.data.old", NULL, &profiles[0], &error));
    expect_ok(perflet_profile_open("perf.data", NULL, &profiles[1], &error));
    struct perflet_report_options options = {.size = sizeof options, .focus = focus};
    FILE *stream = fopen("out", "we");
    expect_ok(perflet_report_diff(profiles[0], profiles[1], &options, stream, growth, &error));
    fclose(stream);
    perflet_profile_close(profiles[0]);
    perflet_profile_close(profiles[1]);
    return read_file("out", NULL);
}

static const char *first_function(const char *text)
{
    const char *row = strstr(text, "Function\n");
    expect(row, "no table in:\n%s", text);
    row += strlen("Function\n");
    return strrchr(format("%.*s", (int)strcspn(row, "\n"), row), ' ') + 1;
}

/* The model aims at one false alarm in 200 comparisons. */
TEST(noise_and_a_busier_machine_are_rarely_a_change)
{
    const struct simulation cases[] = {
        {0},
        {.functions = 1},
        {.functions = 3},
        {.unevenness = 0.08},
        {.hot_share = 0.9},
        {.functions = 6, .unevenness = 0.04},
        {.functions = 2, .unevenness = 0.04},
    };
    int alarms = 0;
    for (size_t i = 0; i < COUNT(cases); i++) {
        for (int round = 0; round < ROUNDS; round++) {
            double growth = -1;
            simulate(cases[i]);
            bool is_quiet = strstr(compare(NULL, &growth), "Result:  no change beyond noise\n");
            assert_true(!is_quiet || growth == 0);
            alarms += !is_quiet;
        }
    }
    assert_in_range(alarms, 0, COUNT(cases) * ROUNDS / 100);
}

/* Nearly always the changed function alone is found, with about `truth` percent of growth. */
static void expect_found(struct simulation run, const char *focus, double truth, double tolerance)
{
    int mistakes = 0;
    for (int round = 0; round < ROUNDS / 2; round++) {
        double growth = 0;
        simulate(run);
        const char *text = compare(focus, &growth);
        mistakes += !strstr(text, "Result:  1 function changed") ||
                    strcmp(first_function(text), format("f%d", run.changed)) != 0 ||
                    fabs(growth - truth) > tolerance * truth;
        expect(mistakes <= 1, "not f%d with about %g%% in:\n%s", run.changed, truth, text);
        if (growth > 0)
            expect_text(text, format("Growth:  %.1f%% of the old total", growth));
    }
}

TEST(a_planted_tenth_comes_first_and_is_measured)
{
    expect_found((struct simulation){.changed = 1, .factor = 1 + 0.1 / 0.117}, NULL, 10, 0.45);
}

TEST(the_only_hot_function_can_grow)
{
    expect_found((struct simulation){.functions = 1, .factor = 5}, NULL, 400, 0.3);
    expect_found((struct simulation){.hot_share = 0.99, .factor = 5}, NULL, 396, 0.3);
}

TEST(the_code_outside_the_focus_tells_the_machines_speed)
{
    expect_found((struct simulation){.factor = 1.6}, "^f0$", 60, 0.45);
}

TEST(a_hot_functions_change_is_not_taken_for_scatter)
{
    expect_found((struct simulation){.functions = 9, .hot_share = 0.5, .factor = 1.5}, NULL, 25,
                 0.45);
}

TEST(a_faster_machine_hides_no_regression)
{
    expect_found((struct simulation){.hot_share = 0.51, .factor = 2, .slowness = 0.75}, NULL, 51,
                 0.3);
    expect_found((struct simulation){.hot_share = 0.51, .factor = 2, .slowness = 0.667}, NULL, 51,
                 0.3);
    expect_found(
        (struct simulation){.functions = 2, .hot_share = 0.51, .factor = 2, .slowness = 0.75}, NULL,
        51, 0.3);
}

TEST(an_improvement_is_no_growth)
{
    for (int round = 0; round < ROUNDS / 2; round++) {
        double growth = -1;
        simulate((struct simulation){.hot_share = 0.6, .factor = 0.4});
        const char *text = compare(NULL, &growth);
        assert_string_equal(first_function(text), "f0");
        expect(growth == 0, "growth in:\n%s", text);
    }
}

static void invent_interrupts(const char *path, long count)
{
    struct invention *run = invent(path, "cpu-clock");
    const char *const names[] = {"asm_sysvec_apic_timer_interrupt", "rcu_core"};
    invent_app_code(run, "app.c", "");
    for (size_t i = 0; i < COUNT(names); i++)
        invent_code(run, 0x1000 + i,
                    &(struct perflet_frame){.function = names[i], .flags = PERFLET_FRAME_KERNEL},
                    1);
    invent_thread(run, 7, 7, "app");
    invent_samples(run, 1000, MS, EXACT, STACK(PARSE, MAIN, START));
    invent_samples(run, 1000, MS, EXACT, STACK(WALK, MAIN, START));
    invent_samples(run, count, MS, EXACT, STACK(0x1001, 0x1000, WALK, MAIN, START));
    invent_end(run);
}

TEST(interrupts_are_compared_only_in_the_focus)
{
    invent_interrupts("perf.data.old", 20);
    invent_interrupts("perf.data", 1000);
    const char *text = output_of("./perflet", "diff", "--fail-above", "0");
    expect_text(text, "Aside:   interrupts took 1.0% and 33.3%");
    expect_text(text, "no change beyond noise");
    output_of("./perflet", "diff", "--fail-above", "0", "--focus", "walk");
    const char *graph = output_of("./perflet", "diff", "--format", "svg");
    expect_text(graph, "an interrupt, not compared");
    expect_no_text(graph, ": more");
    struct process focused = run("./perflet", "diff", "--fail-above", "0", "--focus", "rcu");
    expect_status(focused, 3);
    assert_string_equal(first_function(focused.out), "rcu_core");
}

/* The build's directory and all lines differ, and only the new run has scale(double). */
static void invent_namesakes(const char *path, bool is_new)
{
    const struct {
        const char *name, *signature, *file;
        int line;
        long samples[2];
    } functions[] = {
        {"scale", "(int)", NULL, 0, {1000, 1000}},    {"scale", "(double)", NULL, 0, {0, 300}},
        {"helper", NULL, "a/util.c", 5, {500, 1000}}, {"helper", NULL, "b/util.c", 5, {1000, 500}},
        {"local", "()", "m.cc", 8, {1000, 1000}},     {"local", "()", "m.cc", 12, {500, 900}},
        {"alone", "(int)", "m.cc", 20, {1000, 1000}},
    };
    struct invention *run = invent(path, "cpu-clock");
    invent_thread(run, 7, 7, "app");
    for (size_t i = 0; i < COUNT(functions); i++) {
        struct perflet_frame frame = {.function = functions[i].name,
                                      .signature = functions[i].signature};
        if (functions[i].file)
            frame.declaration =
                format("/%s/%s:%d", path, functions[i].file, functions[i].line + 4 * is_new);
        invent_code(run, 0x1000 + i, &frame, 1);
        invent_samples(run, functions[i].samples[is_new], MS, EXACT, STACK(0x1000 + i));
    }
    invent_end(run);
}

TEST(namesakes_are_told_apart_and_matched_across_a_rebuild)
{
    invent_namesakes("perf.data.old", false);
    invent_namesakes("perf.data", true);
    assert_string_equal(output_of("./perflet", "diff", "--format", "folded"),
                        "alone 1000000 1000000\n"
                        "helper [a/util.c] 500000 1000000\n"
                        "helper [b/util.c] 1000000 500000\n"
                        "local [m.cc #1] 1000000 1000000\n"
                        "local [m.cc #2] 500000 900000\n"
                        "scale(double) 0 300000\n"
                        "scale(int) 1000000 1000000\n");
    expect_text(output_of("./perflet", "diff"), "Result:  4 functions changed");
    assert_string_equal(folded_with("perf.data.old"), "app;alone 1000\n"
                                                      "app;helper [a/util.c] 500\n"
                                                      "app;helper [b/util.c] 1000\n"
                                                      "app;local [m.cc:12] 500\n"
                                                      "app;local [m.cc:8] 1000\n"
                                                      "app;scale 1000\n");
}

TEST(fail_above_judges_growth_only)
{
    invent_run("perf.data.old", "cpu-clock", 1, 0);
    invent_run("perf.data", "cpu-clock", 1, 0.1);
    struct process failed = run("./perflet", "diff", "--fail-above", "5%");
    expect_status(failed, 3);
    expect_text(failed.err, "over the limit of 5%");
    output_of("./perflet", "diff", "--fail-above", "15");
    output_of("./perflet", "diff", "--fail-above", "0", "perf.data", "perf.data.old");
    output_of("./perflet", "diff", "--fail-above", "0", "--ignore", "^f1$");

    invent_run("perf.data", "cpu-clock", 2, 0);
    assert_int_equal(run("./perflet", "diff", "--fail-above", "50").status, 3);
    expect_text(output_of("./perflet", "diff", "--shares", "--fail-above", "0"), "no change");
}

TEST(an_event_that_counts_work_shows_growth_of_the_whole)
{
    invent_run("perf.data.old", "page-faults", 4, 0);
    invent_run("perf.data", "page-faults", 4.5, 0);
    assert_int_equal(run("./perflet", "diff", "--fail-above", "8").status, 3);

    invent_run("perf.data", "cpu-clock", 1, 0);
    struct process mixed = run("./perflet", "diff");
    expect_status(mixed, 1);
    expect_text(mixed.err, "cannot compare page-faults with cpu-clock");
    expect_text(run("./perflet", "diff", "--pid", "1").err, "has no samples to compare");
    expect_text(run("./perflet", "diff", "perf.data").err, "compares two recordings");
}

TEST(other_formats_show_the_same_change)
{
    invent_run("perf.data.old", "cpu-clock", 1, 0);
    invent_run("perf.data", "cpu-clock", 1, 0.1);
    assert_string_equal(
        query_json(output_of("sh", "-c", "./perflet diff --format json | tr -d '\n'"),
                   "[f['name'] for f in rows[0]['functions'] if f['real']]"),
        "['f1']");
    long counts[2];
    for (int i = 0; i < 2; i++)
        counts[i] = samples_matching(folded_with(i ? "perf.data" : "perf.data.old"), ";f1$");
    expect_text(output_of("./perflet", "diff", "--format", "folded"),
                format("\n_start;main;f1 %ld000 %ld000\n", counts[0], counts[1]));
    output_of("./perflet", "diff", "-o", "diff.svg");
    output_of("./perflet", "diff", "-o", "diff.html");
    check_in_browser("exports.mjs");
}

TEST(the_table_the_graph_and_the_exit_status_agree)
{
    simulate((struct simulation){.functions = 1, .factor = 5});
    struct process diff = run("./perflet", "diff", "--fail-above", "100", "--format", "json");
    expect_status(diff, 3);
    expect_text(diff.out, "\"real\":true");
    const char *graph = output_of("./perflet", "diff", "--format", "svg");
    assert_true(count_text(graph, ": more") >= 3);
    expect_no_text(graph, ": within noise");
}

TEST(a_real_rebuild_shows_its_slower_function)
{
    need_sampling();
    const char *const runs[][2] = {
        {"first", "./stages"}, {"second", "./stages"}, {"third", "./stages-slower"}};
    for (size_t i = 0; i < COUNT(runs); i++)
        record("-e", "cpu-clock:u", "-F", "2999", "-o", runs[i][0], runs[i][1], "900");
    /* The speed of the machine is not ours to assume. */
    expect_text(output_of("./perflet", "diff", "--shares", "first", "second"),
                "no change beyond noise");
    struct process diff =
        run("./perflet", "diff", "--shares", "--fail-above", "3", "first", "third");
    expect(diff.status == 3, "status %d with:\n%s%s", diff.status, diff.out, diff.err);
    assert_string_equal(first_function(diff.out), "check");
}

RUN_TESTS(CASE(noise_and_a_busier_machine_are_rarely_a_change),
          CASE(the_only_hot_function_can_grow),
          CASE(the_code_outside_the_focus_tells_the_machines_speed),
          CASE(a_hot_functions_change_is_not_taken_for_scatter),
          CASE(a_faster_machine_hides_no_regression), CASE(an_improvement_is_no_growth),
          CASE(interrupts_are_compared_only_in_the_focus),
          CASE(a_planted_tenth_comes_first_and_is_measured),
          CASE(namesakes_are_told_apart_and_matched_across_a_rebuild),
          CASE(fail_above_judges_growth_only),
          CASE(an_event_that_counts_work_shows_growth_of_the_whole),
          CASE(other_formats_show_the_same_change),
          CASE(the_table_the_graph_and_the_exit_status_agree),
          CASE(a_real_rebuild_shows_its_slower_function))
