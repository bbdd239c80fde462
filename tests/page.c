/* The page, in Chromium. The checks themselves are in browser/page.mjs. */
#include "invented.h"
#include "recording.h"
#include "viewing.h"

#define STORY_TEST(name)                \
    TEST(name)                          \
    {                                   \
        invent_story();                 \
        report_with("-o", "perf.html"); \
        check_in_browser("page.mjs");   \
    }

STORY_TEST(the_graph_zooms_inverts_and_searches)
STORY_TEST(the_table_leads_to_callers_callees_and_lines)
STORY_TEST(time_threads_and_events_filter_everything)
STORY_TEST(odd_names_and_fragments_do_no_harm)

TEST(a_real_page_agrees_with_the_report)
{
    need_sampling();
    struct process recording =
        run("env", "BROWSER=missing-browser:cp %s shown.html", "./perflet", "record", "--open",
            "--off-cpu", "-o", "a b.data", "sh", "-c",
            "./known threads & sleep 0.2; /usr/bin/python3 mix.py 5; wait; exit 5");
    expect_status(recording, 5);
    expect_text(recording.err, "wrote a b.html, and opened it");
    check_in_browser("page.mjs");
}

TEST(without_a_browser_the_page_is_still_written)
{
    need_sampling();
    unlink("perf.html");
    struct process recording =
        run("env", "BROWSER=false", "./perflet", "record", "-q", "--open", "true");
    expect_status(recording, 0);
    expect_text(recording.err, "wrote perf.html, but no browser started");
    expect_text(read_file("perf.html", NULL), "<!doctype html>");
}

RUN_TESTS(CASE(the_graph_zooms_inverts_and_searches),
          CASE(the_table_leads_to_callers_callees_and_lines),
          CASE(time_threads_and_events_filter_everything), CASE(odd_names_and_fragments_do_no_harm),
          CASE(a_real_page_agrees_with_the_report),
          CASE(without_a_browser_the_page_is_still_written))
