/* One stall in a minute of a fast loop, under the flight recorder. */
#include "recording.h"

#include <glob.h>

static struct process record_stall(const char *seconds)
{
    output_of("sh", "-c", "rm -f perf.data*");
    struct process recorder = run("./perflet", "record", "--overwrite", "--keep=2",
                                  "--trigger-wait=150ms", "./staller", "stall", seconds);
    expect_status(recorder, 0);
    return recorder;
}

TEST(one_stall_in_a_minute_is_caught_in_bounded_memory)
{
    need_sampling();
    long brief_kib = record_stall("6").peak_kib;
    long long_kib = record_stall("60").peak_kib;
    printf("peak memory: %ld KiB in 6 s, %ld KiB in 60 s\n", brief_kib, long_kib);
    assert_true(long_kib < brief_kib * 3 / 2);

    /* On a busy machine, other waits may save files too. */
    glob_t saved = {0};
    size_t firsts = 0;
    glob("perf.data.[0-9]*", 0, NULL, &saved);
    for (size_t i = 0; i < saved.gl_pathc; i++)
        firsts += !!strstr(output_of("./perflet", "report", "--longest=1", saved.gl_pathv[i]),
                           "stall (staller.c");
    globfree(&saved);
    assert_true(firsts >= 1);
    expect_no_text(folded_with("--event=off-cpu"), ";stall;");
}

RUN_TESTS(CASE(one_stall_in_a_minute_is_caught_in_bounded_memory))
