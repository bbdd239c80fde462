/* The spans that a program marks, against the functions that it calls in them. */
#include "machine.h"
#include "recording.h"
#include "viewing.h"

#include <glob.h>
#include <signal.h>

static const struct launch user = {.as_user = true};

/* All of a function's samples are in the span, or none. */
static void expect_inside(const char *span, const char *inside, const char *outside)
{
    const char *all = folded();
    const char *lines = folded_with("--span", span);
    expect(samples_matching(all, inside) > 20, "too few samples of %s:\n%s", inside, all);
    assert_int_equal(samples_matching(lines, inside), samples_matching(all, inside));
    assert_int_equal(samples_matching(lines, outside), 0);
}

TEST(samples_are_in_the_spans_of_their_own_thread)
{
    need_sampling_as_user();
    const char *said = record_with(&user, "-e", "cpu-clock", "./marker", "requests").err;
    expect_no_text(said, "spans");
    expect_inside("parse", ";parsing", ";(querying|between|idling|helping)");
    expect_inside("request", ";(parsing|querying|between)", ";(idling|helping)");
    expect_inside(" Parse , QUERY", ";(parsing|querying)", ";(between|idling|helping)");
    expect_inside("<b>a name that is much longer than the 44 bytes which count", ";helping",
                  ";request");

    const char *table = report_with("--sort=span", "--focus=querying");
    expect_text(table, "\n100.00% ");
    expect_text(table, "  query\n");
    expect_text(report_with("--span=parse"), "span parse (keeps ");
    expect_text(run("./perflet", "report", "--span=absent").err, "the filters keep none");
}

TEST(waits_are_in_spans_and_the_page_shows_the_slow_one)
{
    need_sampling();
    skip_unless(may(MAY_SAMPLE_KERNEL) || may_read_process(false, false), "waits have no stacks");
    record("--off-cpu", "./marker", "requests");
    assert_true(samples_matching(folded_with("--event=off-cpu", "--span=query"), ";stall;") >
                190000);
    assert_int_equal(samples_matching(folded_with("--event=off-cpu", "--span=parse"), ";stall;"),
                     0);
    report_with("-o", "perf.html");
    check_in_browser("lanes.mjs");
}

TEST(a_fork_goes_on_in_its_parents_spans)
{
    need_sampling_as_user();
    record_with(&user, "-e", "cpu-clock", "./marker", "forks");
    expect_inside("child", ";helping", ";idling");
    expect_inside("parent", ";helping", ";idling");

    need_program("perf");
    struct process perf = run("perf", "script", "--force", "--no-inline");
    expect_status(perf, 0);
    expect_text(perf.out, " helping+");
    expect_no_text(perf.err, "unknown");
}

TEST(a_recorder_may_come_later)
{
    need_sampling();
    struct process server = start_until_ready(NULL, WORDS("./marker", "serve"));
    struct process recorder = record_and_stop(NULL, server, "0.3", "-e", "cpu-clock", "-F", "4999");
    expect_no_text(recorder.err, "spans");
    expect_all(folded_with("--span=parse"), ";(parsing|querying|between|idling)", ";parsing");
    assert_true(samples_matching(folded_with("--span=serve"), ";idling") > 0);
    expect_no_text(report_with("--sort=span"), "early");
}

TEST(lost_marks_put_no_sample_into_the_wrong_span)
{
    need_sampling();
    struct process recorder =
        start_until_ready(NULL, WORDS("./perflet", "record", "-e", "cpu-clock", "--call-graph",
                                      "dwarf,1024", "./marker", "flood"));
    wait_until(
        strstr(run("./perflet", "report", "--format=folded", "--span=outer").out, "between"));
    kill(recorder.pid, SIGSTOP);
    write_file("go", "", 0);
    wait_for_file("done");
    kill(recorder.pid, SIGCONT);
    wait_until(
        strstr(run("./perflet", "report", "--format=folded", "--span=parse").out, "parsing"));
    write_file("on", "", 0);
    recorder = finish(recorder);
    expect_status(recorder, 0);
    expect_text(recorder.err, "spans came faster than they were read");
    assert_true(samples_matching(folded(), ";idling") > 20);
    assert_int_equal(samples_matching(folded_with("--span=cut,tiny"), ";(idling|parsing)"), 0);
    assert_true(samples_matching(folded_with("--span=outer"), ";parsing") > 0);
}

TEST(a_program_gets_the_dump_that_it_asks_for)
{
    need_sampling();
    struct process recorder =
        record("-e", "cpu-clock", "--overwrite", "--keep", "1", "./marker", "dumps");
    expect_text(recorder.err, "the program asked for it");
    glob_t found;
    assert_int_equal(glob("perf.data.2*", 0, NULL, &found), 0);
    assert_in_range(found.gl_pathc, 1, 2 + 2 * (recorder.seconds - 1));

    /* The outer span began before the file's second. */
    assert_true(samples_matching(folded_with("-i", found.gl_pathv[0], "--span=serve"), ";idling") >
                0);
    globfree(&found);
}

TEST(live_recorders_say_that_they_leave_spans_out)
{
    need_sampling();
    expect_text(run("./perflet", "agent", "./crowd", "markers", "1").err, "marks spans");
    expect_text(run("./perflet", "top", "./crowd", "markers", "1").err, "marks spans");
}

RUN_TESTS(CASE(live_recorders_say_that_they_leave_spans_out),
          CASE(samples_are_in_the_spans_of_their_own_thread),
          CASE(waits_are_in_spans_and_the_page_shows_the_slow_one),
          CASE(a_fork_goes_on_in_its_parents_spans), CASE(a_recorder_may_come_later),
          CASE(lost_marks_put_no_sample_into_the_wrong_span),
          CASE(a_program_gets_the_dump_that_it_asks_for))
