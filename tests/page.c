/* The page, in Chromium and Firefox. The checks themselves are in browser/. */
#include "crowd.h"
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
STORY_TEST(the_chart_shows_a_thread_in_order_of_time)

#define CROWD_TEST(name)                \
    TEST(name)                          \
    {                                   \
        invent_crowd("perf.data", 0);   \
        invent_crowd("again.data", 1);  \
        report_with("-o", "perf.html"); \
        check_in_browser("crowd.mjs");  \
    }

CROWD_TEST(a_search_finds_names_as_they_are_spelled)
CROWD_TEST(numbered_threads_are_merged)
CROWD_TEST(an_address_outlives_its_recording)
CROWD_TEST(what_is_chosen_is_in_sight)
CROWD_TEST(fields_and_menus_keep_to_themselves)
CROWD_TEST(a_small_window_shows_long_texts_and_holds_still)

TEST(gestures_work_in_chromium)
{
    invent_story();
    check_in_browser("gestures.mjs");
}

TEST(gestures_work_in_firefox)
{
    skip_unless(has_program(getenv("PERFLET_FIREFOX") ?: "firefox-esr"),
                "firefox-esr is not installed");
    skip_unless(access(SOURCE_DIRECTORY "/viewer/node_modules/puppeteer-core", F_OK) == 0,
                "Puppeteer is not installed; see scripts/node-tools");
    invent_story();
    output_of("node", SOURCE_DIRECTORY "/tests/browser/gestures.mjs", __func__);
}

TEST(the_viewers_parsers_agree_with_their_references)
{
    skip_unless(has_program("node"), "node is not installed");
    output_of("node", SOURCE_DIRECTORY "/tests/browser/parsers.mjs");
}

TEST(a_reduced_or_empty_page_says_so)
{
    invent_story();
    invent_end(invent("empty.data", "cpu-clock"));
    report_with("-o", "perf.html");
    check_in_browser("page.mjs");
}

/* Ten seconds if the counts are 500 and 600. Twenty other functions show the machine's speed. */
static void invent_run(const char *path, long walks, long hashes)
{
    struct invention *invention = invent(path, "cpu-clock");
    invent_app_code(invention, NULL, "unused");
    invent_thread(invention, 7, 7, "app");
    invent_samples(invention, walks, MILLISECOND, EXACT, STACK(WALK, MAIN, START));
    invent_samples(invention, 500, MILLISECOND, EXACT, STACK(WALK, PARSE, MAIN, START));
    invent_samples(invention, hashes, MILLISECOND, EXACT, STACK(HASH, MAIN, START));
    invent_samples(invention, 400, MILLISECOND, EXACT, STACK(PARSE, MAIN, START));
    for (uint64_t other = 0x1000; other < 0x1000 + 20; other++) {
        invent_code(invention, other,
                    &(struct perflet_frame){.function = format("other%d", (int)other)}, 1);
        invent_samples(invention, 400, MILLISECOND, EXACT, STACK(other, MAIN, START));
    }
    invent_end(invention);
}

TEST(a_comparison_is_a_page)
{
    invent_run("perf.data.old", 500, 600);
    invent_run("perf.data", 1500, 200);
    output_of("./perflet", "diff", "-o", "diff.html");
    check_in_browser("page.mjs");
}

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
    output_of("node", SOURCE_DIRECTORY "/tests/browser/layouts.mjs", "a b.data", "shown.html");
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
          CASE(the_chart_shows_a_thread_in_order_of_time),
          CASE(a_search_finds_names_as_they_are_spelled), CASE(numbered_threads_are_merged),
          CASE(an_address_outlives_its_recording), CASE(what_is_chosen_is_in_sight),
          CASE(fields_and_menus_keep_to_themselves),
          CASE(a_small_window_shows_long_texts_and_holds_still), CASE(gestures_work_in_chromium),
          CASE(gestures_work_in_firefox), CASE(the_viewers_parsers_agree_with_their_references),
          CASE(a_reduced_or_empty_page_says_so), CASE(a_comparison_is_a_page),
          CASE(a_real_page_agrees_with_the_report),
          CASE(without_a_browser_the_page_is_still_written))
