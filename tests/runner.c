/* run-cases repeats a failed case only if the machine stood still during it. */
#include "test.h"

/* A made-up test program, whose case fails so many times. `pause` is a command within the case. */
static struct process run_failing(int failures, const char *pause)
{
    const char *script = format("#!/bin/sh\n"
                                "echo '[ RUN      ] one'; echo >>runs; %s\n"
                                "status=$(($(wc -l <runs) <= %d))\n"
                                "[ $status = 0 ] || echo '[  FAILED  ] one'\n"
                                "echo '[==========] 1 test(s) run.'; exit $status\n",
                                pause, failures);
    write_file("cases", script, strlen(script));
    shell("chmod +x cases; rm -f runs");
    return run(BUILD_DIRECTORY "/tests/run-cases", "./cases");
}

#define PAUSE "sleep 0.2; kill -STOP $PPID; sleep 0.1; kill -CONT $PPID; sleep 0.2"

TEST(a_case_that_failed_during_a_pause_has_five_tries)
{
    struct process process = run_failing(2, PAUSE);
    expect_status(process, 0);
    assert_int_equal(count_text(process.out, "repeated one: a CPU stood still"), 2);
    expect_status(run_failing(5, PAUSE), 1);
}

TEST(other_failures_count)
{
    /* A real pause can come at any time, but not in each of so many runs. */
    int passes = 0;
    for (int i = 0; i < 10; i++)
        passes += run_failing(1, ":").status == 0;
    assert_true(passes < 10);
    expect_status(run_failing(0, PAUSE "; kill -KILL $$"), 1);
    expect_status(run_failing(0, ":"), 0);
}

RUN_TESTS(CASE(a_case_that_failed_during_a_pause_has_five_tries), CASE(other_failures_count))
