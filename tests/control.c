/* Each ioctl has its effect in the real kernel. */
#include "machine.h"

#include <perflet/perflet.h>

#include <linux/bpf.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static volatile long first, second;
static struct perflet_sampler *sampler;
static struct perflet_events *events;

static void open_sampler(const char *names)
{
    perflet_sampler_close(sampler);
    expect_ok(perflet_sampler_open(names, NULL, &sampler, &error));
    events = perflet_sampler_events(sampler);
}

/* Writes both variables and makes some system calls, and counts the samples of an event. */
static size_t samples_of(size_t event, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        first = second = i;
        second = getpriority(PRIO_PROCESS, (id_t)(i % 4 ? 0 : getpid()));
    }
    size_t samples = 0;
    for (const struct perflet_record *record; perflet_sampler_next(sampler, &record, &error) > 0;)
        samples += record->type == PERF_RECORD_SAMPLE && record->event == event;
    return samples;
}

TEST(events_are_enabled_one_by_one_and_share_a_ring)
{
    need_watchpoints();
    open_sampler(format("%s,%s", WRITES_TO(first), WRITES_TO(second)));
    expect_ok(perflet_events_enable(events, 1, &error));
    assert_int_equal(samples_of(0, 10), 0);
    assert_int_equal(samples_of(1, 10), 20);
    expect_ok(perflet_events_enable(events, PERFLET_ALL_EVENTS, &error));
    expect_ok(perflet_events_disable(events, 1, &error));
    assert_int_equal(samples_of(0, 10), 10);
    assert_int_equal(samples_of(1, 10), 0);
    assert_int_equal(count_text(read_file("/proc/self/maps", NULL), "perf_event"), 1);

    uint64_t id;
    assert_int_equal(ioctl(perflet_events_fd(events, 1, 0), PERF_EVENT_IOC_ID, &id), 0);
    assert_int_equal(perflet_events_get(events, 1)->ids[0], id);
    assert_int_equal(perflet_events_fd(events, 1, 1), -ENOENT);
    assert_int_equal(perflet_events_enable(events, 2, &error), -ENOENT);
}

TEST(refresh_allows_so_many_samples)
{
    need_watchpoints();
    open_sampler(WRITES_TO(first));
    expect_ok(perflet_events_refresh(events, 0, 3, &error));
    assert_int_equal(samples_of(0, 50), 3);
}

TEST(the_period_changes)
{
    need_watchpoints();
    open_sampler(WRITES_TO(first));
    expect_ok(perflet_events_set_period(events, 0, 10, &error));
    perflet_sampler_start(sampler);
    assert_in_range(samples_of(0, 1000), 100,
                    101); /* the kernel may sample the first hit at once */
    assert_int_equal(perflet_events_set_period(events, 0, 0, &error), -EINVAL);
    expect_text(error.remedy, "above 0");
}

TEST(a_breakpoint_moves)
{
    need_watchpoints();
    open_sampler(WRITES_TO(first));
    expect_ok(perflet_events_modify(events, 0, WRITES_TO(second), &error));
    assert_int_equal(samples_of(0, 10), 20);
    assert_int_equal(perflet_events_modify(events, 0, "cycles", &error), -EINVAL);
}

TEST(paused_rings_count_what_they_miss)
{
    need_watchpoints();
    open_sampler(WRITES_TO(first));
    perflet_sampler_start(sampler);
    assert_int_equal(perflet_sampler_pause(sampler, true), 0);
    assert_int_equal(samples_of(0, 10), 0);
    assert_int_equal(perflet_sampler_pause(sampler, false), 0);
    assert_int_equal(samples_of(0, 5), 5);
    assert_int_equal(perflet_sampler_totals(sampler)->lost, 10);
}

TEST(a_tracepoint_is_filtered)
{
    need_tracepoints();
#ifdef __mips64
    skip_unless(false, "Debian's kernel for 64-bit MIPS never hits this tracepoint");
#endif
    open_sampler("syscalls:sys_enter_getpriority");
    assert_int_equal(perflet_events_set_filter(events, 0, "colour == 1", &error), -EINVAL);
    expect_ok(perflet_events_set_filter(events, 0, "who != 0", &error));
    perflet_sampler_start(sampler);
    assert_int_equal(samples_of(0, 40), 10);
}

static int load_program_that_drops_all(enum bpf_prog_type type)
{
    static struct bpf_insn program[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                        {.code = BPF_JMP | BPF_EXIT}};
    static union bpf_attr attr;
    attr.prog_type = type;
    attr.insn_cnt = COUNT(program);
    attr.insns = (uintptr_t)program;
    attr.license = (uintptr_t) "MIT";
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr);
}

TEST(a_bpf_program_drops_samples)
{
    need_watchpoints();
    int program = load_program_that_drops_all(BPF_PROG_TYPE_PERF_EVENT);
    skip_unless(program >= 0, "BPF programs cannot be loaded");
    open_sampler(WRITES_TO(first));
    perflet_sampler_start(sampler);
    assert_int_equal(samples_of(0, 10), 10);
    expect_ok(perflet_events_set_bpf(events, 0, program, &error));
    assert_int_equal(samples_of(0, 10), 0);
    close(program);
}

/* A program on a tracepoint runs for every process, so this takes one that nothing here hits. */
TEST(the_programs_on_a_tracepoint_are_listed)
{
    need_tracepoints();
    int program = load_program_that_drops_all(BPF_PROG_TYPE_TRACEPOINT);
    skip_unless(program >= 0, "BPF programs cannot be loaded");
    uint32_t ids[4] = {0};
    open_sampler("syscalls:sys_enter_vhangup");
    assert_int_equal(perflet_events_query_bpf(events, 0, ids, COUNT(ids), &error), 0);
    expect_ok(perflet_events_set_bpf(events, 0, program, &error));
    assert_int_equal(perflet_events_query_bpf(events, 0, ids, COUNT(ids), &error), 1);
    expect_text(read_file(format("/proc/self/fdinfo/%d", program), NULL),
                format("prog_id:\t%u\n", ids[0]));
    close(program);
}

RUN_TESTS(CASE(events_are_enabled_one_by_one_and_share_a_ring),
          CASE(refresh_allows_so_many_samples), CASE(the_period_changes), CASE(a_breakpoint_moves),
          CASE(paused_rings_count_what_they_miss), CASE(a_tracepoint_is_filtered),
          CASE(a_bpf_program_drops_samples), CASE(the_programs_on_a_tracepoint_are_listed))
