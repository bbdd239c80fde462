/* The tables of waits, on made-up recordings. */
#include "invented.h"
#include "recording.h"
#include "viewing.h"

#define MS UINT64_C(1000000)
#define BLOCKED(...) ((struct pfl_status){.wait = PERFLET_WAIT_BLOCKED, __VA_ARGS__})

enum {
    MUTEX = 0x1000,
    CONDITION = 0x1100,
    RECEIVE = 0x1200,
    WORKER = 0x1300,
};

static struct invention *invent_app(void)
{
    struct invention *app = invent("perf.data", PERFLET_OFF_CPU_EVENT);
    invent_app_code(app, "app.c", ODD_NAME);
    invent_code(app, MUTEX, &(struct perflet_frame){.function = "pthread_mutex_lock"}, 1);
    invent_code(app, CONDITION, &(struct perflet_frame){.function = "pthread_cond_wait"}, 1);
    invent_code(app, RECEIVE, &(struct perflet_frame){.function = "read"}, 1);
    invent_code(app, WORKER, &(struct perflet_frame){.function = "worker"}, 1);
    return app;
}

static void run_for(struct invention *app, long milliseconds)
{
    invent_samples(app, milliseconds, MS, EXACT, STACK(PARSE, MAIN, START));
}

/* Samples that follow each other at once are parts of one wait. */
static void invent_waits(void)
{
    struct invention *app = invent_app();
    invent_thread(app, 7, 7, "app");
    run_for(app, 1);
    invent_samples(app, 3, 1000 * MS, BLOCKED(), STACK(MUTEX, WALK, PARSE, MAIN, START));
    run_for(app, 40);
    invent_samples(app, 1, 500 * MS, BLOCKED(), STACK(MUTEX, WALK, MAIN, START));
    run_for(app, 2);
    invent_samples(app, 1, 1000 * MS, BLOCKED(.wait_kind = PFL_WAIT_NETWORK, .more_waits = 999),
                   STACK(RECEIVE, PARSE, MAIN, START));
    run_for(app, 1);
    invent_samples(app, 1, 400 * MS, BLOCKED(.truncation = PERFLET_TRUNCATION_WAIT_UNSEEN),
                   STACK(0));
    run_for(app, 1);
    invent_samples(app, 1, 100 * MS, (struct pfl_status){.wait = PERFLET_WAIT_PREEMPTED},
                   STACK(ODD, MAIN, START));
    invent_thread(app, 7, 8, "pool");
    invent_samples(app, 9, 1000 * MS, BLOCKED(), STACK(CONDITION, WORKER, START));
    invent_end(app);
}

TEST(waits_are_ranked_by_the_programs_own_function)
{
    invent_waits();
    expect_text(report_with("--event", "off-cpu"),
                "Idle:    9.00 s in waits for work or for other threads; shares are of the rest\n\n"
                "  Share      Time   Count   Longest  Kind       Function < its callers\n"
                " 70.00%    3.50 s       2    3.00 s  lock       walk (app.c:5)\n"
                " 60.00%    3.00 s       1    3.00 s               < parse < main\n"
                " 10.00%  500.0 ms       1  500.0 ms               < main\n"
                " 20.00%    1.00 s    1000    1.0 ms  network    parse (app.c:3) < main\n"
                "  8.00%  400.0 ms       1  400.0 ms  unknown    [no stack]\n"
                "  2.00%  100.0 ms       1  100.0 ms  preempted  " ODD_SHOWN);
    expect_text(report_with("--event", "off-cpu"),
                "   idle    9.00 s       1    9.00 s  condition  worker\n");
    expect_text(report_with("--event", "off-cpu", "--format", "json"),
                "{\"function\":\"walk\",\"kind\":\"lock\",\"idle\":false,\"weight\":3500000000,"
                "\"count\":2,\"longest\":3000000000}");
    expect_text(report_with("--event", "off-cpu", "--sort", "sym"), "pthread_mutex_lock");
}

TEST(tables_and_comparisons_charge_a_wait_to_that_function_too)
{
    invent_waits();
    expect_text(report_with("--event", "wall"), "3.50 s  app     walk (app.c:5)");
    expect_no_text(report_with("--event", "off-cpu", "--children"), "pthread_");

    struct invention *app = invent_app();
    invent_thread(app, 7, 7, "app");
    for (int i = 0; i < 400; i++) {
        run_for(app, 1);
        invent_samples(app, 1, 100 * MS, BLOCKED(), STACK(MUTEX, WALK, MAIN, START));
    }
    invent_end(app);
    assert_int_equal(rename("perf.data", "new.data"), 0);
    invent_waits();
    const char *changes =
        output_of("./perflet", "diff", "--event", "off-cpu", "perf.data", "new.data");
    expect_text(changes, "40.00 s  walk");
    expect_no_text(changes, "pthread_");
}

TEST(a_program_that_only_waits_is_not_idle)
{
    struct invention *app = invent_app();
    invent_thread(app, 7, 7, "app");
    run_for(app, 10);
    invent_samples(app, 2, 1000 * MS, BLOCKED(.wait_kind = PFL_WAIT_NETWORK),
                   STACK(RECEIVE, PARSE, MAIN, START));
    invent_end(app);
    expect_text(report_with("--event", "off-cpu"),
                "100.00%    2.00 s       1    2.00 s  network    parse");
}

TEST(the_longest_waits_and_runs_are_listed)
{
    invent_waits();
    expect_text(
        report_with("--longest", "2"),
        "     Wait       From  Thread                  Kind       Stack\n"
        "   3.00 s    0.001 s  app 7                   lock       walk (app.c:5) < parse < main\n"
        " 500.0 ms    3.041 s  app 7                   lock       walk (app.c:5) < main\n\n"
        "      Run       From  Thread                  Kind       Stack\n"
        "  40.0 ms    3.001 s  app 7                   running    parse (app.c:3) < main\n\n");
    expect_text(
        report_with("--longest", "1", "--format", "json"),
        "{\"from\":1000000,\"length\":3000000000,\"pid\":7,\"tid\":7,\"comm\":\"app\","
        "\"kind\":\"lock\",\"estimated\":false,\"functions\":[\"walk\",\"parse\",\"main\"]}");
    expect_no_text(report_with("--longest", "9", "--ignore", "walk"), "walk (app.c");
}

TEST(short_waits_can_be_left_out)
{
    invent_waits();
    const char *longest = "app;_start;main;parse;walk;pthread_mutex_lock;[blocked] 3000000\n";
    assert_string_equal(folded_with("--tid", "7", "--min-wait", "2.5s"), longest);
    assert_string_equal(folded_with("--tid", "7", "--min-wait", " 501 MS "), longest);
    assert_int_equal(samples_matching(folded_with("--tid=7", "--min-wait=500ms"), "^"), 3500000);
    assert_int_equal(samples_matching(folded_with("--min-wait=1000us"), ";read;"), 1000000);
    assert_int_equal(samples_matching(folded_with("--min-wait=1001us"), ";read;"), 0);

    /* A wait is judged by its whole length, and counts with its part in the range. */
    assert_int_equal(samples_matching(folded_with("--min-wait=2s", "--time=0.201,0.301"), "^"),
                     100000);
    expect_text(report_with("--min-wait=1s"), "waits of at least 1.00 s");
    expect_text(run("./perflet", "report", "--min-wait=1h").err, "no wait is that long");
}

TEST(what_cannot_be_shown_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"--min-wait 10", "takes a time with its unit"},
        {"--longest 0", "--longest takes a whole number"},
        {"--longest 3 --format svg", "come as text or json"},
        {"--longest 3 --sort pid", "takes no --sort"},
        {"--longest 3 --event cpu-clock", "has no waits to list"},
        {"--event waker", "the right to sample the kernel"},
        {"--longest 3 -i running.data", "record --off-cpu"},
        {"--event waker -i running.data", "record --off-cpu"},
    };
    invent_waits();
    invent_end(invent("running.data", "cpu-clock"));
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct process report = run("sh", "-c", format("./perflet report %s", cases[i][0]));
        expect_text(report.err, cases[i][1]);
        assert_int_not_equal(report.status, 0);
    }
}

RUN_TESTS(CASE(waits_are_ranked_by_the_programs_own_function),
          CASE(tables_and_comparisons_charge_a_wait_to_that_function_too),
          CASE(a_program_that_only_waits_is_not_idle), CASE(the_longest_waits_and_runs_are_listed),
          CASE(short_waits_can_be_left_out), CASE(what_cannot_be_shown_is_refused_with_its_cause))
