/* `perflet diff`, on made-up runs whose truth is known and on a real rebuild. */
#include "invented.h"
#include "recording.h"
#include "viewing.h"

#include <perflet/report.h>

enum {
    FUNCTIONS = 40,
    PLANTED = 1, /* it has 12% of the samples */
    SAMPLES = 5000,
    ROUNDS = 40,
};

/* Function n, called f<n>, has a share in proportion to 1 / (n + 1), give or take sampling. */
static void invent_run(const char *path, const char *event, double slowness, double planted)
{
    struct invention *run = invent(path, event);
    uint64_t shift = 0x1000 * (1 + random_below(100)); /* as after a rebuild */
    invent_app_code(run, "app.c", "");
    invent_thread(run, 7, 7, "app");
    for (uint64_t n = 0; n < FUNCTIONS; n++) {
        double mean =
            slowness * SAMPLES * (1 / (4.28 * (double)(n + 1)) + (n == PLANTED) * planted);
        long count = 0;
        for (long i = (long)(mean * 50); i > 0; i--)
            count += random_below(50) == 0;
        invent_code(run, shift + n, &(struct perflet_frame){.function = format("f%d", (int)n)}, 1);
        invent_samples(run, count, 1000000, EXACT, STACK(shift + n, MAIN, START));
    }
    invent_end(run);
}

static char *compare(double *growth)
{
    struct perflet_profile *profiles[2];
    expect_ok(perflet_profile_open("perf.data.old", NULL, &profiles[0], &error));
    expect_ok(perflet_profile_open("perf.data", NULL, &profiles[1], &error));
    FILE *stream = fopen("out", "we");
    expect_ok(perflet_report_diff(profiles[0], profiles[1], NULL, stream, growth, &error));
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

static double any_slowness(void)
{
    return 0.95 + 0.001 * (double)random_below(100);
}

TEST(noise_and_a_busier_machine_are_no_change)
{
    for (int round = 0; round < ROUNDS; round++) {
        double growth = -1;
        invent_run("perf.data.old", "cpu-clock", any_slowness(), 0);
        invent_run("perf.data", "cpu-clock", any_slowness(), 0);
        const char *text = compare(&growth);
        expect_text(text, "Result:  no change beyond noise\n");
        assert_true(growth == 0);
    }
}

TEST(a_planted_tenth_comes_first_and_is_measured)
{
    for (int round = 0; round < ROUNDS; round++) {
        double growth = 0;
        invent_run("perf.data.old", "cpu-clock", any_slowness(), 0);
        invent_run("perf.data", "cpu-clock", any_slowness(), 0.1);
        const char *text = compare(&growth);
        expect_text(text, "Result:  1 function changed");
        assert_string_equal(first_function(text), "f1");
        expect(growth > 5 && growth < 14, "a growth of %f in:\n%s", growth, text);
    }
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
    expect_status(diff, 3);
    assert_string_equal(first_function(diff.out), "check");
}

RUN_TESTS(CASE(noise_and_a_busier_machine_are_no_change),
          CASE(a_planted_tenth_comes_first_and_is_measured), CASE(fail_above_judges_growth_only),
          CASE(an_event_that_counts_work_shows_growth_of_the_whole),
          CASE(other_formats_show_the_same_change), CASE(a_real_rebuild_shows_its_slower_function))
