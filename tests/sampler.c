/* Rings and what comes out of them, in the real kernel. */
#include "machine.h"

#include "ring/ring.h"
#include "ring/sampler.h"

#include <perflet/perflet.h>

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static volatile long watched;
static struct perflet_sampler *sampler;
static const struct perflet_record *record;

static void start_sampler(const char *events, struct perflet_sampler_options options)
{
    perflet_sampler_close(sampler);
    options.size = sizeof options;
    expect_ok(perflet_sampler_open(events, &options, &sampler, &error));
    perflet_sampler_start(sampler);
}
#define START(events, ...) start_sampler(events, (struct perflet_sampler_options){__VA_ARGS__})

static bool next_of(uint32_t type)
{
    int result;
    while ((result = perflet_sampler_next(sampler, &record, &error)) > 0 && record->type != type)
        ;
    expect_ok(result);
    return result;
}

static size_t count_of(uint32_t type)
{
    size_t count = 0;
    while (next_of(type))
        count++;
    return count;
}

/* A COMM record is the cheapest way to have the kernel write bytes of our choice. */
static void write_numbered_record(unsigned number)
{
    char name[16];
    snprintf(name, sizeof name, "%u", number);
    prctl(PR_SET_NAME, name);
}

static unsigned char *fresh_pages(size_t count)
{
    unsigned char *pages =
        mmap(NULL, count * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * 4096, MADV_NOHUGEPAGE);
    return pages;
}

enum {
    WINDOW = 3800,
    PAGES = 256,
};

/* Faults on a page, and checks that the sample of it comes with this function's frame intact. */
__attribute__((noinline, no_sanitize_address)) static size_t
fault_and_check(const volatile unsigned char *page, uint64_t round)
{
    volatile uint64_t pattern[WINDOW / 8];
    for (size_t i = 0; i < COUNT(pattern); i += 20)
        pattern[i] = round << 16 | i;
    perflet_sampler_start(sampler);
    (void)*page;
    perflet_sampler_stop(sampler);

    if (!next_of(PERF_RECORD_SAMPLE) || record->sample.addr != (uintptr_t)page)
        return 0;
    const uint64_t *copy = record->sample.stack_user.data;
    size_t start = (size_t)((uintptr_t)pattern - record->sample.regs_user.values[0]) / 8;
    size_t size = (size_t)record->bytes.size;
    expect(record->sample.stack_user.size == WINDOW && start < 60, "the window misses the frame");
    for (size_t i = 0; start + i < WINDOW / 8; i += 20)
        expect(copy[start + i] == (round << 16 | i), "a torn record in round %lu",
               (unsigned long)round);
    return count_of(PERF_RECORD_SAMPLE) ? 0 : size;
}

static uint64_t count_faults(void)
{
    uint64_t values[4];
    assert_true(
        read(perflet_events_fd(perflet_sampler_events(sampler), 0, 0), values, sizeof values) > 0);
    return values[0];
}

/* Each sample copies so much stack that it takes most of the ring, so nearly each one wraps. */
TEST(a_ring_that_wraps_a_million_times_loses_and_tears_nothing)
{
    need_sampling();
    need_no_sanitizer(); /* whose own memory has page faults too */
    skip_unless(getpagesize() == 4096, "pages are not 4 KiB");
    uint64_t stack_pointer;
    expect_ok(perflet_register_mask(NULL, "sp", &stack_pointer, &error));
    START(format("page-faults/sample_stack_user=%d/u", WINDOW), .period = 1, .ring_size = 4096,
          .fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_STACK_USER, .user_registers = stack_pointer);
    unsigned char *pages = fresh_pages(PAGES);

    /* The first rounds also fault on the code that they run. */
    for (uint64_t round = 0; round < PAGES; round++)
        if (!fault_and_check(pages + round * 4096, round))
            count_of(0);

    /* If the kernel takes a page of code away, its fault makes a sample for which there is no room.
     */
    uint64_t odd_rounds = 0;
    uint64_t faults = count_faults();
    struct perflet_sampler_totals before = *perflet_sampler_totals(sampler);
    uint64_t round = 0;
    for (uint64_t bytes = 0; bytes < 1000000 * 4096ULL && odd_rounds < 100; round++) {
        if (round % PAGES == 0)
            madvise(pages, PAGES * 4096UL, MADV_DONTNEED);
        size_t size = fault_and_check(pages + round % PAGES * 4096, round);
        if (!size && ++odd_rounds)
            count_of(0);
        bytes += size;
    }
    faults = count_faults() - faults;
    const struct perflet_sampler_totals *after = perflet_sampler_totals(sampler);
    assert_in_range(odd_rounds, 0, faults - round);
    assert_in_range(faults - round, 0, 99);
    assert_in_range(after->samples - before.samples, round - odd_rounds, faults);
    assert_true(after->samples - before.samples + after->lost - before.lost >= faults);
    assert_true(faults > round || after->lost == before.lost);
}

static void *write_many(void *done)
{
    for (int i = 0; i < 30000; i++)
        __atomic_store_n(&watched, i, __ATOMIC_RELAXED);
    __atomic_fetch_add((int *)done, 1, __ATOMIC_SEQ_CST);
    return NULL;
}

TEST(an_overflow_accounts_for_each_sample_as_delivered_or_lost)
{
    need_watchpoints();
    struct perflet_target process = {.size = sizeof process, .kind = PERFLET_TARGET_PROCESS};
    START(WRITES_TO(watched), .target = &process, .ring_size = 4096);
    skip_unless(!perflet_sampler_notice(sampler, 0), "the kernel cannot count lost records");
    pthread_t threads[3];
    int done = 0;
    size_t delivered = 0;
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_create(&threads[i], NULL, write_many, &done);
    for (; __atomic_load_n(&done, __ATOMIC_SEQ_CST) < 2; usleep(3000))
        delivered += count_of(PERF_RECORD_SAMPLE);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    write_many(&done); /* these end the run with a full ring, so no LOST record tells of them */
    delivered += count_of(PERF_RECORD_SAMPLE);

    const struct perflet_sampler_totals *totals = perflet_sampler_totals(sampler);
    assert_true(totals->lost > 29000 && totals->samples == delivered);
    assert_int_equal(delivered + totals->lost, 4 * 30000);
}

static void *wander(void *done)
{
    for (unsigned number = 0; number < 20000; number++) {
        if (number % 10 == 0)
            move_to_cpu(number / 10);
        write_numbered_record(number);
    }
    __atomic_store_n((bool *)done, true, __ATOMIC_SEQ_CST);
    return NULL;
}

TEST(records_of_a_migrating_thread_come_in_order_while_it_runs)
{
    need_sampling();
    struct perflet_target process = {.size = sizeof process, .kind = PERFLET_TARGET_PROCESS};
    START("dummy:u", .target = &process, .flags = PERFLET_SAMPLER_TRACK_TASKS,
          .ring_size = 1 << 20);
    skip_unless(!perflet_sampler_notice(sampler, 0), "too little memory may be locked");
    pthread_t thread;
    bool done = false;
    unsigned expected = 0;
    move_to_any_cpu();
    pthread_create(&thread, NULL, wander, &done);
    for (bool is_last = false; !is_last; sched_yield()) {
        is_last = __atomic_load_n(&done, __ATOMIC_SEQ_CST);
        while (next_of(PERF_RECORD_COMM))
            assert_int_equal(strtoul(record->comm.comm, NULL, 10), expected++);
    }
    pthread_join(thread, NULL);
    assert_int_equal(expected, 20000);
}

static bool becomes_readable(int writes, int timeout_ms)
{
    while (writes--)
        watched = writes;
    return poll(&(struct pollfd){perflet_sampler_fd(sampler), POLLIN, 0}, 1, timeout_ms) > 0;
}

TEST(the_descriptor_is_readable_at_a_count_or_a_watermark)
{
    need_watchpoints();
    START(WRITES_TO(watched), .wakeup_samples = 10);
    assert_false(becomes_readable(9, 20));
    assert_true(becomes_readable(1, 10000));
    perflet_sampler_wait(sampler, 0);
    assert_false(becomes_readable(0, 0));

    START(WRITES_TO(watched), .wakeup_bytes = 4000); /* a sample has 40 */
    assert_false(becomes_readable(99, 20));
    watched = 1;
    watched = 2;
    assert_int_equal(perflet_sampler_wait(sampler, 10000), 1);
}

TEST(a_flight_recorder_gives_the_newest_records_oldest_first)
{
    need_sampling();
    START("dummy:u", .flags = PERFLET_SAMPLER_TRACK_TASKS | PERFLET_SAMPLER_OVERWRITE,
          .ring_size = 4096);
    unsigned written = 9999900; /* soon a digit longer, which makes its records a word longer */
    for (int round = 0; round < 12; round++) {
        unsigned oldest = written;
        for (uint64_t count = round ? random_below(round % 2 ? 50 : 5000) : 60; count; count--)
            write_numbered_record(written++);
        unsigned fit = (unsigned)perflet_sampler_totals(sampler)->ring_size / 48;

        unsigned first =
            next_of(PERF_RECORD_COMM) ? (unsigned)strtoul(record->comm.comm, NULL, 10) : written;
        assert_in_range(first, oldest, written - oldest > fit ? written - fit : oldest);
        unsigned expected = first + (first < written);
        while (first < written && next_of(PERF_RECORD_COMM))
            assert_int_equal(strtoul(record->comm.comm, NULL, 10), expected++);
        assert_int_equal(expected, written);
    }
}

TEST(aux_bytes_are_given_in_two_parts_and_then_released)
{
    struct perf_event_mmap_page control = {0};
    struct pfl_ring ring = {.control = &control, .aux = (const uint8_t *)"abcdefgh", .aux_size = 8};
    struct perflet_aux aux = {.aux_offset = 22, .aux_size = 5};
    pfl_ring_take_aux(&ring, &aux);
    assert_true(aux.data[0].size == 2 && aux.data[1].size == 3 && control.aux_tail == 0);
    assert_memory_equal(aux.data[0].data, "gh", 2);
    assert_memory_equal(aux.data[1].data, "abc", 3);
    pfl_ring_release(&ring);
    assert_int_equal(control.aux_tail, 27);
}

static volatile uint64_t trapped;

static void on_trap(int signal, siginfo_t *info, void *context)
{
    uint64_t data;
    (void)signal;
    (void)context;
    trapped += perflet_sigtrap_data(info, &data) ? data : 1;
}

TEST(sigtrap_reaches_the_thread_with_its_data)
{
    need_watchpoints();
#ifdef __aarch64__
    skip_unless(false, "on ARM64 the watched store traps again after each signal");
#endif
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    START(WRITES_TO(watched), .flags = PERFLET_SAMPLER_SIGTRAP, .sigtrap_data = 1000);
    for (int i = 0; i < 3; i++)
        watched = i;
    raise(SIGTRAP);
    perflet_sampler_stop(sampler);
    assert_int_equal(trapped, 3001);
}

TEST(samples_have_the_fields_of_their_cause)
{
    need_sampling();
    uint64_t wanted;
    expect_ok(perflet_register_mask(NULL, NULL, &wanted, &error));
    uint64_t fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                      PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT |
                      PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_CODE_PAGE_SIZE;
    volatile unsigned char *page = fresh_pages(1);
    move_to_cpu(1);
    START("{page-faults,task-clock}:uS", .period = 1, .fields = fields, .user_registers = wanted,
          .interrupt_registers = wanted, .user_stack_size = 256);
    *page = 1;
    perflet_sampler_stop(sampler);
    while (next_of(PERF_RECORD_SAMPLE) && record->sample.addr != (uintptr_t)page)
        assert_int_equal(record->event, 0);

    const struct perflet_sample *sample = &record->sample;
    uint64_t pc = 0;
    assert_int_equal(sample->addr, (uintptr_t)page);
    assert_true((pid_t)record->tid == gettid() && (int)record->cpu == sched_getcpu());
    assert_int_equal(record->stream_id, perflet_sampler_event(sampler, 0)->ids[0]);
    assert_true(sample->read.nr == 2 && sample->read.value[sample->read.stride] > 0);
    assert_int_equal(sample->read.id[sample->read.stride],
                     perflet_sampler_event(sampler, 1)->ids[0]);
    assert_true(perflet_register_value(NULL, &sample->regs_intr, "pc", &pc) ||
                perflet_register_value(NULL, &sample->regs_user, "ip", &pc));
    assert_int_equal(pc, sample->ip);
#ifndef __mips__ /* whose kernel gives no chain in user space */
    assert_int_equal(sample->callchain.ips[1], pc);
#endif
    assert_int_equal(perflet_data_source_unpack(sample->data_src).op, PERF_MEM_OP_NA);
    assert_true(sample->stack_user.size == 256 && !sample->rest.size);
#ifndef __arm__ /* whose kernel gives 0 */
    assert_true(sample->code_page_size >= 4096);
#endif
    assert_int_equal(perflet_sampler_totals(sampler)->lost, 0);
    move_to_any_cpu();
}

TEST(throttling_is_counted)
{
    need_tracepoints();
    size_t throttles = 0;
    START("sched:sched_stat_runtime", .period = 2); /* each hit counts as many nanoseconds */
    for (int round = 0; round < 50; round++) {
        burn(0.001);
        throttles += count_of(PERF_RECORD_THROTTLE);
    }
    assert_true(throttles > 0);
    assert_int_equal(perflet_sampler_totals(sampler)->throttles, throttles);
}

static void fault_pages(size_t count)
{
    size_t size = (size_t)getpagesize();
    for (size_t i = 0; i < count; i++) {
        volatile char *page = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *page = 1;
        munmap((void *)page, size);
    }
}

/* A letter for each run of records of one type. A gap must have the time of the record before. */
static const char *outline_of_round(uint64_t *time)
{
    const char *outline = "";
    for (char last = 0; perflet_sampler_next(sampler, &record, &error) > 0; *time = record->time) {
        char letter = record->type == PFL_RECORD_GAP     ? 'G'
                      : record->type == PERF_RECORD_LOST ? 'L'
                                                         : 's';
        if (letter == 'G')
            assert_int_equal(record->time, *time);
        if (letter != 's' || last != 's')
            outline = format("%s%c", outline, letter);
        last = letter;
    }
    return outline;
}

TEST(a_gap_is_reported_where_it_begins_and_only_if_records_were_lost)
{
    need_sampling();
    need_no_sanitizer();
    size_t fitting = (size_t)getpagesize() * 4 / 32;
    uint64_t time = 0;
    START("page-faults:u", .period = 1, .ring_size = (uint64_t)getpagesize() * 4);
    assert_int_equal(pfl_sampler_report_gaps(sampler), 0);
    for (int round = 0; round < 3; round++) {
        perflet_sampler_start(sampler);
        fault_pages(fitting * 3 / 4);
        perflet_sampler_stop(sampler);
        assert_string_equal(outline_of_round(&time), round ? "Ls" : "s");
        assert_string_equal(outline_of_round(&time), "");

        perflet_sampler_start(sampler);
        fault_pages(fitting * 2);
        perflet_sampler_stop(sampler);
        assert_string_equal(outline_of_round(&time), "sG");
        assert_string_equal(outline_of_round(&time), "");
    }

    perflet_sampler_start(sampler);
    fault_pages(fitting * 2);
    perflet_sampler_stop(sampler);
    assert_string_equal(outline_of_round(&time), "LsG");

    /* Here the ring fills, and takes records again, while a round is under way. */
    perflet_sampler_start(sampler);
    fault_pages(fitting / 2);
    assert_true(next_of(PERF_RECORD_SAMPLE));
    fault_pages(fitting);
    perflet_sampler_stop(sampler);
    assert_string_equal(outline_of_round(&time), "s");
    perflet_sampler_start(sampler);
    fault_pages(1);
    perflet_sampler_stop(sampler);
    assert_string_equal(outline_of_round(&time), "sGLs");
}

RUN_TESTS(CASE(a_gap_is_reported_where_it_begins_and_only_if_records_were_lost),
          CASE(a_ring_that_wraps_a_million_times_loses_and_tears_nothing),
          CASE(an_overflow_accounts_for_each_sample_as_delivered_or_lost),
          CASE(records_of_a_migrating_thread_come_in_order_while_it_runs),
          CASE(the_descriptor_is_readable_at_a_count_or_a_watermark),
          CASE(a_flight_recorder_gives_the_newest_records_oldest_first),
          CASE(aux_bytes_are_given_in_two_parts_and_then_released),
          CASE(sigtrap_reaches_the_thread_with_its_data),
          CASE(samples_have_the_fields_of_their_cause), CASE(throttling_is_counted))
