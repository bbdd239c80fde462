/* Events on a process whose only working thread is replaced all the time. */
#include "recording.h"

#include <perflet/counters.h>

enum {
    ROUNDS = 1500,
    MOST_SECONDS = 4, /* on a busy machine there are fewer rounds */
};

static struct process target;
static struct perflet_counters *counters;

static int start_target(__attribute__((unused)) void **state)
{
    target = start_until_ready(NULL, WORDS("./lives", "sprint", "600"));
    return 0;
}

static int stop_target(__attribute__((unused)) void **state)
{
    perflet_counters_close(counters);
    counters = NULL;
    stop(target);
    return 0;
}

/* False if the library says that it may have missed a thread. */
static bool attach(void)
{
    struct perflet_target process = {sizeof process, PERFLET_TARGET_PROCESS, .pid = target.pid};
    struct perflet_counters_options options = {.size = sizeof options, .target = &process};
    perflet_counters_close(counters);
    expect_ok(perflet_counters_open("task-clock:u,page-faults:u", &options, &counters, &error));
    return !perflet_counters_notice(counters, 0);
}

/* For how long each of the two events has been on. */
static void read_times(uint64_t times[2])
{
    expect_ok(perflet_counters_read(counters, &error));
    for (size_t i = 0; i < 2; i++)
        times[i] = perflet_counters_get(counters, i)->time_enabled;
}

/* A thread works for 0.5 ms, so after twice that the events have reached its successor. */
static void expect_counting(int round)
{
    uint64_t before[2];
    uint64_t after[2];
    read_times(before);
    double deadline = now() + 20;
    do {
        expect(now() < deadline, "in round %d, an event lost the working thread", round);
        usleep(100 + (useconds_t)random_below(200));
        read_times(after);
    } while (after[0] < before[0] + 1000000 || after[1] < before[1] + 1000000);
}

TEST(a_thread_that_is_born_during_the_opening_is_not_missed)
{
    need_sampling();
    int sure = 0;
    double end = now() + MOST_SECONDS;
    for (int round = 0; round < ROUNDS && now() < end; round++) {
        if (attach()) {
            expect_ok(perflet_counters_start(counters));
            expect_counting(round);
            sure++;
        }
    }
    skip_unless(sure, "the machine is too busy to attach between two births");
}

TEST(a_thread_that_is_born_during_a_start_or_a_stop_follows_it)
{
    need_sampling();
    bool is_sure = false;
    for (int tries = 0; !is_sure && tries < 20; tries++)
        is_sure = attach();
    skip_unless(is_sure, "the machine is too busy to attach between two births");

    double end = now() + MOST_SECONDS;
    for (int round = 0; round < ROUNDS && now() < end; round++) {
        uint64_t before[2];
        uint64_t after[2];
        expect_ok(perflet_counters_start(counters));
        expect_counting(round);
        expect_ok(perflet_counters_stop(counters));
        read_times(before);
        usleep(100 + (useconds_t)random_below(500));
        read_times(after);
        expect(before[0] == after[0] && before[1] == after[1],
               "in round %d, an event went on after the stop", round);
    }
}

#define WITH_TARGET(test) cmocka_unit_test_setup_teardown(test, start_target, stop_target)
RUN_TESTS(WITH_TARGET(a_thread_that_is_born_during_the_opening_is_not_missed),
          WITH_TARGET(a_thread_that_is_born_during_a_start_or_a_stop_follows_it))
