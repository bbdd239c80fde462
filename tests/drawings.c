/* What others draw from perflet's output: the SVG in a browser, and the Firefox Profiler's tracks.
 */
#include "crowd.h"
#include "recording.h"
#include "viewing.h"

#include <sys/stat.h>

TEST(the_svg_fits_its_window_and_counts_what_it_omits)
{
    invent_crowd("perf.data", false);
    report_with("-o", "crowd.svg");
    const char *svg = read_file("crowd.svg", NULL);
    expect_text(svg, ">shop::C…scount</text>");
    expect_no_text(svg, "<title>allocate");
    check_in_browser("svg.mjs");
}

TEST(the_svg_says_what_it_lacks)
{
    invent_story();
    const char *svg = report_with("--format", "svg", "--percent-limit", "30", "--exact");
    expect_text(svg, "5 lost");
    expect_text(svg, "[small calls]</text>");
    expect_text(svg, "below 30%");
    expect_text(svg, "inferred frames");
    expect_text(report_with("--format", "svg", "--tid", "1"), "Note: the filters keep none");
}

TEST(the_svg_of_a_comparison_has_the_tables_heading)
{
    assert_int_equal(mkdir("before", 0700), 0);
    invent_crowd("before/perf.data", false);
    invent_crowd("perf.data", true);
    const char *svg = output_of("./perflet", "diff", "--format", "svg", "--ignore", "listing",
                                "before/perf.data", "perf.data");
    expect_text(svg, "Old: before/perf.data");
    expect_text(svg, "ignore listing");
    expect_text(svg, "Result: no change beyond noise");
}

TEST(only_numbered_siblings_are_merged)
{
    static const struct {
        uint32_t pid, tid;
        const char *comm, *shown;
    } threads[] = {
        {1, 1, "python2", "python2"},
        {2, 2, "python3", "python3"},
        {3, 3, "sha256sum", "sha256sum"},
        {4, 4, "sha512sum", "sha512sum"},
        {5, 5, "kworker/0:1", "kworker/*:*"},
        {6, 6, "kworker/12:3", "kworker/*:*"},
        {1, 7, "io1", "io*"},
        {1, 8, "io22", "io*"},
        {1, 9, "GC Thread#0", "GC Thread#*"},
        {1, 10, "GC Thread#1", "GC Thread#*"},
        {1, 11, "timer-1", "timer-1"},
        {1, 12, "C1 Compiler", "C1 Compiler"},
        {1, 13, "C2 Compiler", "C2 Compiler"},
    };
    struct invention *invention = invent("perf.data", "cpu-clock");
    invent_app_code(invention, NULL, "unused");
    for (size_t i = 0; i < COUNT(threads); i++) {
        invent_thread(invention, threads[i].pid, threads[i].tid, threads[i].comm);
        invent_samples(invention, 1, MILLISECOND, EXACT, STACK(MAIN));
    }
    invent_end(invention);
    const char *svg = report_with("--format", "svg");
    for (size_t i = 0; i < COUNT(threads); i++)
        expect_text(svg, format("<title>%s\n%s", threads[i].shown,
                                strchr(threads[i].shown, '*') ? "15.38%" : "7.69%"));
}

/* The CPU time in milliseconds that the profiler's own code finds, which its tracks are drawn by.
 */
static char *cpu_time_in_firefox(const char *event)
{
    report_with("-o", "out.firefox.json", "--event", event);
    return query_json(
        output_of(SOURCE_DIRECTORY "/tests/browser/firefox_profiler.sh", "out.firefox.json",
                  "profile", "info"),
        "sorted((t['name'], round(t['cpuMs'])) for p in rows[0]['processes'] for t in "
        "p['threads'])");
}

TEST(an_idle_thread_looks_idle_in_the_firefox_profiler)
{
    skip_unless(has_node_tool("@firefox-devtools/profiler-cli"),
                "profiler-cli is not installed; see scripts/node-tools");
    struct invention *invention = invent("perf.data", PERFLET_OFF_CPU_EVENT);
    invent_app_code(invention, NULL, "unused");
    for (int turn = 0; turn < 10; turn++) {
        invent_thread(invention, 7, 8, "lazy");
        invent_samples(invention, 2, MILLISECOND, EXACT, STACK(WALK, MAIN, START));
        invent_samples(invention, 1, 48 * MILLISECOND,
                       (struct pfl_status){.wait = PERFLET_WAIT_BLOCKED}, STACK(MAIN, START));
        invent_thread(invention, 7, 7, "busy");
        invent_samples(invention, 50, MILLISECOND, EXACT, STACK(PARSE, MAIN, START));
    }
    invent_end(invention);
    /* It does not count a thread's first sample. */
    assert_string_equal(cpu_time_in_firefox("cpu-clock"), "[('busy', 499), ('lazy', 19)]");
    assert_string_equal(cpu_time_in_firefox("wall"), "[('busy', 499), ('lazy', 19)]");
}

RUN_TESTS(CASE(the_svg_fits_its_window_and_counts_what_it_omits), CASE(the_svg_says_what_it_lacks),
          CASE(the_svg_of_a_comparison_has_the_tables_heading),
          CASE(only_numbered_siblings_are_merged),
          CASE(an_idle_thread_looks_idle_in_the_firefox_profiler))
