/* The page, in Chromium and Firefox. The checks themselves are in browser/. */
#include "crowd.h"
#include "invented.h"
#include "recording.h"
#include "viewing.h"

TEST(the_page_of_a_known_story_shows_it_in_every_view)
{
    invent_story();
    invent_end(invent("empty.data", "cpu-clock"));
    report_with("-o", "perf.html");
    check_all_in_browser("story.mjs");
}

TEST(a_crowded_page_stays_usable)
{
    invent_crowd("perf.data", false);
    invent_crowd("again.data", true);
    report_with("-o", "perf.html");
    check_all_in_browser("crowd.mjs");
}

TEST(gestures_work_in_chromium)
{
    invent_story();
    check_in_browser("gestures.mjs");
}

TEST(gestures_work_in_firefox)
{
    skip_unless(has_program(getenv("PERFLET_FIREFOX") ?: "firefox-esr"),
                "firefox-esr is not installed");
    skip_unless(has_node_tool("puppeteer-core"),
                "Puppeteer is not installed; see scripts/node-tools");
    invent_story();
    output_of(YIELDING, "node", SOURCE_DIRECTORY "/tests/browser/gestures.mjs", __func__);
}

TEST(the_viewers_parsers_agree_with_their_references)
{
    skip_unless(has_program("node"), "node is not installed");
    output_of("node", SOURCE_DIRECTORY "/tests/browser/parsers.mjs");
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

RUN_TESTS(CASE(the_page_of_a_known_story_shows_it_in_every_view), CASE(a_crowded_page_stays_usable),
          CASE(gestures_work_in_chromium), CASE(gestures_work_in_firefox),
          CASE(the_viewers_parsers_agree_with_their_references), CASE(a_comparison_is_a_page),
          CASE(a_real_page_agrees_with_the_report),
          CASE(without_a_browser_the_page_is_still_written))
