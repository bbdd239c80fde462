/* Runs in the arm64 guest, whose emulated PMU counts each instruction exactly. */
#include "recording.h"

#include <perflet/perflet.h>

enum {
    ROUNDS = 1000000,
    LOOP_INSTRUCTIONS = 2,
    OVERHEAD = 2000, /* the instructions of starting and reading, at most */
};

__attribute__((noinline)) static void loop(uint64_t rounds)
{
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds)::"cc");
#else
    fail_msg("%d rounds have a known count only on ARM64", (int)rounds);
#endif
}

static struct perflet_counters *count_loop(const char *events, uint64_t rounds)
{
    struct perflet_counters *counters;
    expect_ok(perflet_counters_open(events, NULL, &counters, &error));
    perflet_counters_start(counters);
    loop(rounds);
    expect_ok(perflet_counters_read(counters, &error));
    return counters;
}

static void expect_exact_count(bool is_direct)
{
    struct perflet_counters *counters = count_loop("{instructions:u,cycles:u}", ROUNDS);
    const struct perflet_count *instructions = perflet_counters_get(counters, 0);
    assert_in_range(instructions->value, LOOP_INSTRUCTIONS * ROUNDS,
                    LOOP_INSTRUCTIONS * ROUNDS + OVERHEAD);
    assert_true(perflet_counters_get(counters, 1)->value >= instructions->value);
    assert_int_equal(instructions->flags & PERFLET_COUNT_SCALED, 0);
    assert_int_equal((instructions->flags & PERFLET_COUNT_READ_DIRECTLY) != 0, is_direct);
    perflet_counters_close(counters);
}

TEST(instructions_are_counted_exactly)
{
    expect_exact_count(false);
}

TEST(counters_are_read_from_user_space_where_that_is_allowed)
{
    write_file("/proc/sys/kernel/perf_user_access", "1", 1);
    expect_exact_count(true);
    write_file("/proc/sys/kernel/perf_user_access", "0", 1);
}

TEST(multiplexed_counts_are_scaled_to_near_the_truth)
{
    const char *events = "instructions:u";
    for (int i = 1; i < 12; i++)
        events = format("%s,instructions:u", events);
    uint64_t truth = 50ULL * LOOP_INSTRUCTIONS * ROUNDS;
    struct perflet_counters *counters = count_loop(events, truth / LOOP_INSTRUCTIONS);
    for (size_t i = 0; i < 12; i++) {
        const struct perflet_count *count = perflet_counters_get(counters, i);
        assert_true(count->flags & PERFLET_COUNT_SCALED);
        assert_true(count->raw < truth * 3 / 4);
        assert_in_range(count->value, truth * 97 / 100, truth * 103 / 100);
    }
    perflet_counters_close(counters);
}

TEST(an_overflow_gives_one_sample_for_each_period)
{
    struct perflet_counters *counters = count_loop("cycles:u", 10 * ROUNDS);
    uint64_t period = perflet_counters_get(counters, 0)->value / 100;
    perflet_counters_close(counters);

    struct perflet_sampler *sampler;
    struct perflet_sampler_options options = {sizeof options, .period = period};
    expect_ok(perflet_sampler_open("cycles:u", &options, &sampler, &error));
    perflet_sampler_start(sampler);
    loop(10 * ROUNDS);
    perflet_sampler_stop(sampler);
    int in_loop = 0;
    for (const struct perflet_record *record; perflet_sampler_next(sampler, &record, &error) > 0;)
        in_loop += record->type == PERF_RECORD_SAMPLE && record->sample.ip - (uintptr_t)loop < 32;
    assert_in_range(in_loop, 97, 101);
    perflet_sampler_close(sampler);
}

TEST(record_samples_cycles_by_default)
{
    expect_text(record("./known-table", "middle", "0.1").err, " of cycles");
    expect_all(folded(), ";spin(;|$)", FROM_MAIN ";middle;spin");
}

TEST(the_self_test_finds_the_emulated_counters_right)
{
    struct process process = run("./perflet", "doctor", "--self-test");
    for (const char *const *subject =
             WORDS("Instructions", "Cycles", "Multiplexing", "Samples of cycles");
         *subject; subject++)
        expect_text(process.out, format("ok    %s: ", *subject));
    expect(process.status == 0, "%s", process.out);
}

RUN_TESTS(CASE(the_self_test_finds_the_emulated_counters_right),
          CASE(instructions_are_counted_exactly),
          CASE(counters_are_read_from_user_space_where_that_is_allowed),
          CASE(multiplexed_counts_are_scaled_to_near_the_truth),
          CASE(an_overflow_gives_one_sample_for_each_period),
          CASE(record_samples_cycles_by_default))
