/* How large the rings are, on machines of many sizes. */
#include "machine.h"
#include "recording.h"

#include "event/parse.h"
#include "ring/plan.h"

#include <perflet/perflet.h>

#include <sys/sysinfo.h>

#define MIB (UINT64_C(1) << 20)
#define PLENTY (UINT64_C(1) << 40)

enum {
    WHOLE_WINDOW = 65528
};

static struct pfl_plan plan_for(const char *event, size_t cpus, uint64_t free_memory)
{
    struct perflet_sampler_options options = {sizeof options, .user_stack_size = WHOLE_WINDOW};
    struct pfl_plan plan;
    struct perflet_events set = {.places.cpu_count = cpus};
    expect_ok(pfl_plan_init(&plan, &options, &error));
    expect_ok(pfl_specs_parse(&set.specs, event, &error));
    plan.free_memory = free_memory;
    expect_ok(pfl_plan_apply(&set, &plan, &error));
    pfl_specs_free(&set.specs);
    return plan;
}

TEST(a_ring_holds_a_tenth_of_a_second)
{
    assert_int_equal(plan_for("cpu-clock", 1, PLENTY).ring_size, 8 * MIB);
    assert_int_equal(plan_for("cpu-clock/period=1000000/", 1, PLENTY).ring_size, 8 * MIB);
    assert_int_equal(plan_for("task-clock/period=100000/", 1, PLENTY).ring_size, 64 * MIB);
    assert_int_equal(plan_for("page-faults/period=1/", 1, PLENTY).ring_size, 128 * MIB);
}

TEST(by_default_every_machine_gets_the_whole_window_and_keeps_its_memory)
{
    for (size_t cpus = 1; cpus < 2000; cpus += cpus / 2 + 1) {
        for (uint64_t memory = MIB; memory < PLENTY; memory += memory / 2) {
            struct pfl_plan plan = plan_for("page-faults/period=1/", cpus, memory);
            assert_int_equal(plan.stack_size, WHOLE_WINDOW);
            assert_true(plan.ring_size == MIB || plan.ring_size * cpus <= memory / 8);
        }
    }
}

/* Records where /proc/meminfo says that this many KiB are free for each CPU, beside the CMA. */
static const char *record_with_memory(long each, const char *options)
{
    const char *text = format("MemTotal: 9000000 kB\nMemAvailable: %ld kB\nCmaFree: 800000 kB\n",
                              each * get_nprocs() + 800000);
    write_file("meminfo", text, strlen(text));
    struct process process = run_after_mounting("mount --bind meminfo /proc/meminfo",
                                                "./perflet record $1 ./known middle", options);
    expect_status(process, 0);
    expect_all(folded(), IN_SPIN, FROM_MAIN ";middle;spin");
    skip_unless(!strstr(process.err, "locked memory"), "too little memory may be locked");
    return process.err;
}

TEST(rings_leave_half_of_the_free_memory)
{
    need_sampling();
    expect_text(record_with_memory(0, ""),
                "rings of 512 KiB and copying 32 KiB of stack: more free memory would allow more");
    expect_text(record_with_memory(3000, "-m 16M"),
                "rings of 1024 KiB: more free memory would allow more");
    assert_null(strstr(record_with_memory(3000, ""), "would allow more"));
}

RUN_TESTS(CASE(a_ring_holds_a_tenth_of_a_second),
          CASE(by_default_every_machine_gets_the_whole_window_and_keeps_its_memory),
          CASE(rings_leave_half_of_the_free_memory))
