/* Time off the CPU, against what the waiting program measured itself. */
#include "machine.h"
#include "recording.h"

#define off_cpu() folded_with("--event=off-cpu")

static void expect_time(const char *lines, const char *pattern, struct process sleeper,
                        const char *function)
{
    expect_text(sleeper.out, function);
    double truth = strtod(strstr(sleeper.out, function) + strlen(function), NULL);
    double shown = (double)samples_matching(lines, pattern);
    expect(shown > 0.95 * truth && shown < 1.05 * truth, "%s waited %.0f us, not %.0f:\n%s",
           function, truth, shown, lines);
}

static void expect_waits(const struct launch *launch)
{
    struct process naps = record_with(launch, "--off-cpu", "./sleeper", "naps", "0.1");
    expect_time(off_cpu(), "^sleeper" FROM_MAIN ";naps;long_nap;", naps, "long_nap");
    expect_time(off_cpu(), "^sleeper" FROM_MAIN ";naps;short_naps;", naps, "short_naps");
    expect_share(off_cpu(), ";long_nap;", "blocked", 0.9, 1);
    expect_all(folded(), IN_SPIN, FROM_MAIN ";naps;middle;spin");

    const char *wall = folded_with("--event=wall");
    expect_time(wall, ";naps;long_nap;", naps, "long_nap");
    assert_true(samples_matching(wall, ";naps;middle") > 90000);

    struct process locks = record_with(launch, "--off-cpu", "./sleeper", "locks");
    expect_time(off_cpu(), "^sleeper;[^;[]+;[^;]+;contender;take_lock;", locks, "take_lock");

    struct process rivals = record_with(launch, "--off-cpu", "./sleeper", "rivals");
    expect_time(off_cpu(), "^sleeper;[^;[]+;[^;]+;rival;middle.*preempted", rivals, "middle");
}

TEST(waits_have_their_stacks_and_durations)
{
    need_sampling();
    skip_unless(may(MAY_SAMPLE_KERNEL), "sampling the kernel is not permitted");
    expect_waits(NULL);
    expect_share(folded_with("--event=off-cpu", "--exact"), "^", "truncated", 0, 0.01);
}

TEST(an_ordinary_user_gets_them_inferred_and_is_told)
{
    need_sampling_as_user();
    skip_unless(!may(MAY_SAMPLE_KERNEL_AS_USER), "ordinary users may sample the kernel");
    skip_unless(may_read_process(true, false), "other processes may not be read");
    struct launch user = {.as_user = true};
    const char *said = record_with(&user, "--off-cpu", "./sleeper", "naps", "0").err;
    expect_text(said, "a blocked thread was read from outside");
    expect_waits(&user);
}

TEST(a_thread_that_sleeps_throughout_is_shown)
{
    need_sampling();
    skip_unless(may_read_process(false, true), "other processes may not be read");
    struct process sleeper = start_until_ready(NULL, WORDS("./sleeper", "asleep"));
    wait_until(is_asleep(sleeper.pid));
    struct process recorder = run("./perflet", "record", "--off-cpu", "-p",
                                  format("%d", sleeper.pid), "--duration", "0.3");
    stop(sleeper);
    expect_status(recorder, 0);
    long shown = samples_matching(off_cpu(), FROM_MAIN ";asleep;");
    assert_in_range(shown, 290000, (long)(recorder.seconds * 1e6));
}

TEST(perf_reads_a_recording_with_waits)
{
    need_sampling();
    need_program("perf");
    record("--off-cpu", "./sleeper", "naps", "0.05");
    const char *shown = output_of("perf", "script", "--no-inline");
    expect_text(shown, "off-cpu");
    expect_text(shown, "long_nap");
}

RUN_TESTS(CASE(waits_have_their_stacks_and_durations),
          CASE(an_ordinary_user_gets_them_inferred_and_is_told),
          CASE(a_thread_that_sleeps_throughout_is_shown), CASE(perf_reads_a_recording_with_waits))
