/* Counting, with watchpoints and tracepoints, whose counts are exact. */
#include "machine.h"

#include "count/direct.h"
#include "count/scale.h"
#include "count/tally.h"

#include <perflet/perflet.h>

#include <malloc.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static volatile long first, second;

static void write_times(volatile long *variable, int times)
{
    while (times--)
        *variable = times;
}

static struct perflet_counters *open_on(const char *events, enum perflet_target_kind kind,
                                        pid_t pid)
{
    struct perflet_target target = {.size = sizeof target, .kind = kind, .pid = pid};
    struct perflet_counters_options options = {.size = sizeof options, .target = &target};
    struct perflet_counters *counters;
    expect_ok(perflet_counters_open(events, &options, &counters, &error));
    return counters;
}

static const struct perflet_count *read_count(struct perflet_counters *counters, size_t index)
{
    expect_ok(perflet_counters_read(counters, &error));
    return perflet_counters_get(counters, index);
}

TEST(start_stop_reset_and_lap_count_exactly)
{
    need_watchpoints();
    struct perflet_counters *counters =
        open_on(format("{%s,%s}", WRITES_TO(first), WRITES_TO(second)), 0, 0);
    write_times(&first, 3);
    assert_true(read_count(counters, 0)->flags & PERFLET_COUNT_NEVER_SCHEDULED);

    perflet_counters_start(counters);
    write_times(&first, 100);
    assert_int_equal(read_count(counters, 1)->flags, PERFLET_COUNT_USER_ONLY); /* a true zero */
    write_times(&second, 7);
    perflet_counters_stop(counters);
    write_times(&first, 5);
    assert_int_equal(read_count(counters, 0)->value, 100);
    assert_int_equal(read_count(counters, 1)->value, 7);
    assert_null(perflet_counters_get(counters, 2));

    perflet_counters_reset(counters);
    assert_int_equal(read_count(counters, 0)->time_enabled, 0);
    perflet_counters_start(counters);
    for (int lap = 1; lap < 4; lap++) {
        write_times(&first, lap);
        expect_ok(perflet_counters_lap(counters, &error));
        assert_int_equal(perflet_counters_get(counters, 0)->value, lap);
    }
    expect_ok(perflet_events_reset(perflet_counters_events(counters), 0, &error));
    write_times(&first, 9);
    assert_int_equal(read_count(counters, 0)->value, 9);
    perflet_counters_close(counters);
}

static bool writing;
static pid_t writer_tid;

static void *write_in_turns(void *unused)
{
    __atomic_store_n(&writer_tid, gettid(), __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&writing, __ATOMIC_SEQ_CST)) {
        first = 1;
        second = 1;
    }
    return unused;
}

TEST(a_group_is_read_at_one_instant_and_without_allocating)
{
    need_watchpoints();
    pthread_t thread;
    writing = true;
    pthread_create(&thread, NULL, write_in_turns, NULL);
    while (!__atomic_load_n(&writer_tid, __ATOMIC_SEQ_CST))
        ;
    struct perflet_counters *counters = open_on(
        format("{%s,%s}", WRITES_TO(first), WRITES_TO(second)), PERFLET_TARGET_THREAD, writer_tid);
    perflet_counters_start(counters);
    size_t allocated = mallinfo2().uordblks;
    while (read_count(counters, 0)->value < 20000)
        assert_in_range(perflet_counters_get(counters, 0)->value + 1 -
                            perflet_counters_get(counters, 1)->value,
                        0, 2);
    assert_int_equal(mallinfo2().uordblks, allocated);
    __atomic_store_n(&writing, false, __ATOMIC_SEQ_CST);
    pthread_join(thread, NULL);
    perflet_counters_close(counters);
}

static pthread_barrier_t barrier;

static void *write_hundred(void *waits)
{
    if (waits)
        pthread_barrier_wait(&barrier);
    write_times(&first, 100);
    return NULL;
}

TEST(a_process_is_its_present_and_future_threads)
{
    need_watchpoints();
    pthread_t threads[3];
    pthread_barrier_init(&barrier, NULL, 3);
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, write_hundred, &barrier);
    struct perflet_counters *process = open_on(WRITES_TO(first), PERFLET_TARGET_PROCESS, 0);
    struct perflet_counters *alone = open_on(WRITES_TO(first), PERFLET_TARGET_THIS_THREAD, 0);
    perflet_counters_start(process);
    perflet_counters_start(alone);

    pthread_barrier_wait(&barrier);
    pthread_create(&threads[2], NULL, write_hundred, NULL);
    write_times(&first, 11);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(read_count(alone, 0)->value, 11);
    assert_int_equal(read_count(process, 0)->value, 311);
    size_t writers = 0; /* a thread of an earlier test may still have been ending */
    const struct perflet_count *part;
    for (size_t i = 0; (part = perflet_counters_part(process, 0, i)); i++)
        writers += part->value == (part->tid == getpid() ? 111 : 100);
    assert_int_equal(writers, 3);
    perflet_counters_close(process);
    perflet_counters_close(alone);
}

static void *make_threads(void *unused)
{
    pthread_t threads[150];
    for (size_t i = 0; i < COUNT(threads); i++) {
        pthread_create(&threads[i], NULL, write_hundred, &barrier);
        usleep(50);
    }
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    return unused;
}

TEST(threads_born_during_the_opening_count_once)
{
    need_watchpoints();
    for (int round = 0; round < 5; round++) {
        pthread_t maker;
        pthread_barrier_init(&barrier, NULL, 151);
        pthread_create(&maker, NULL, make_threads, NULL);
        usleep(2000U * (unsigned)round);
        struct perflet_counters *counters = open_on(WRITES_TO(first), PERFLET_TARGET_PROCESS, 0);
        perflet_counters_start(counters);
        pthread_barrier_wait(&barrier);
        pthread_join(maker, NULL);
        if (!perflet_counters_notice(counters, 0))
            assert_int_equal(read_count(counters, 0)->value, 150 * 100);
        perflet_counters_close(counters);
    }
}

TEST(cpus_are_counted_apart_and_summed)
{
    need_watchpoints();
    need_root();
    struct perflet_counters *counters = open_on(WRITES_TO(first), PERFLET_TARGET_CPUS, 0);
    uint64_t written[CPU_SETSIZE] = {0};
    perflet_counters_start(counters);
    for (unsigned nth = 0; nth < 2; nth++) {
        move_to_cpu(nth);
        write_times(&first, 100 << nth);
        written[sched_getcpu()] += 100 << nth;
    }
    move_to_any_cpu();
    assert_int_equal(read_count(counters, 0)->value, 300);
    const struct perflet_count *part;
    for (size_t i = 0; (part = perflet_counters_part(counters, 0, i)); i++)
        assert_int_equal(part->value, written[part->cpu]);
    perflet_counters_close(counters);
}

TEST(a_cgroup_counts_its_tasks)
{
    need_watchpoints();
    need_root();
    const char *own = output_of("sh", "-c", "sed -n 's/^0:://p' /proc/self/cgroup | tr -d '\\n'");
    struct perflet_target target = {
        .size = sizeof target, .kind = PERFLET_TARGET_CGROUP, .cgroup = own};
    struct perflet_counters_options options = {.size = sizeof options, .target = &target};
    struct perflet_counters *counters;
    skip_unless(*own && !strstr(read_file("/proc/self/cgroup", NULL), "perf_event"),
                "the perf_event controller is not on cgroup v2");
    expect_ok(perflet_counters_open(WRITES_TO(first), &options, &counters, &error));
    perflet_counters_start(counters);
    write_times(&first, 42);
    assert_int_equal(read_count(counters, 0)->value, 42);
    assert_false(read_count(counters, 0)->flags & PERFLET_COUNT_NEVER_SCHEDULED);
    perflet_counters_close(counters);

    target.cgroup = "no/such/group";
    assert_int_equal(perflet_counters_open("cs", &options, &counters, &error), -ENOENT);
    expect_text(error.message, "no/such/group");
}

TEST(a_zero_that_means_nothing_is_flagged)
{
    need_sampling();
    struct perflet_counters_options options = {.size = sizeof options,
                                               .flags = PERFLET_COUNTERS_SKIP_UNSUPPORTED};
    struct perflet_counters *counters;
    expect_ok(perflet_counters_open("{software/config=999/u,cs:u,task-clock:u},major-faults:u",
                                    &options, &counters, &error));
    perflet_counters_start(counters);
    usleep(1000);
    assert_true(read_count(counters, 0)->flags & PERFLET_COUNT_UNSUPPORTED);
    assert_int_equal(read_count(counters, 1)->flags,
                     PERFLET_COUNT_USER_ONLY | PERFLET_COUNT_EXCLUDED);
    assert_true(read_count(counters, 2)->value > 0 && read_count(counters, 2)->flags == 0);
    assert_int_equal(read_count(counters, 3)->flags, PERFLET_COUNT_USER_ONLY);
    perflet_counters_close(counters);
}

TEST(scaling_is_exact_and_cannot_overflow)
{
#ifdef __SIZEOF_INT128__
    for (int round = 0; round < 200000; round++) {
        uint64_t value = random_word() >> random_below(64);
        uint64_t enabled = random_word() >> random_below(64);
        uint64_t running = (random_word() >> random_below(64)) | 1;
        unsigned __int128 truth = (unsigned __int128)value * enabled / running;
        assert_int_equal(pfl_scale(value, enabled, running),
                         truth > UINT64_MAX ? UINT64_MAX : (uint64_t)truth);
    }
#endif

    struct perflet_count sum;
    struct perflet_count parts[] = {{.raw = 10, .time_enabled = 400, .time_running = 100},
                                    {.raw = 5, .time_enabled = 50, .time_running = 50},
                                    {.time_enabled = 9}};
    for (size_t i = 0; i < COUNT(parts); i++)
        pfl_tally_judge(&parts[i], parts[i].time_running, 0);
    assert_true(parts[0].value == 40 && parts[0].flags == PERFLET_COUNT_SCALED);
    assert_true(parts[1].value == 5 && parts[1].flags == 0);
    assert_int_equal(parts[2].flags, PERFLET_COUNT_NEVER_SCHEDULED);
    struct perflet_count timeless = {.raw = 3};
    pfl_tally_judge(&timeless, 0, 0);
    assert_true(timeless.value == 3 && timeless.flags == 0);
    pfl_tally_sum(&sum, parts, 3);
    assert_true(sum.value == 45 && sum.raw == 15 && sum.flags == PERFLET_COUNT_SCALED);
    pfl_tally_sum(&sum, parts + 1, 2);
    assert_int_equal(sum.flags, PERFLET_COUNT_SCALED); /* one place is missing from it */
}

static struct perf_event_mmap_page page;
static int counter_reads;

/* The first read is interrupted by the kernel, which moves the event to another counter. */
static uint64_t read_fake_counter(uint32_t index)
{
    if (counter_reads++ == 0) {
        page.lock += 2;
        page.index = 3;
        page.offset = 5000;
    }
    return index == 2 ? (1ULL << 48) - 100 : 77;
}

static uint64_t read_fake_cycles(void)
{
    return 3000;
}

TEST(a_direct_read_retries_extends_the_sign_and_knows_when_not_to)
{
    struct pfl_processor processor = {read_fake_counter, read_fake_cycles};
    const volatile struct perf_event_mmap_page *pages[] = {&page};
    uint64_t words[4];
    struct pfl_reading *reading = (void *)words;
    page = (struct perf_event_mmap_page){.index = 1,
                                         .pmc_width = 48,
                                         .time_enabled = 700,
                                         .time_running = 300,
                                         .cap_user_rdpmc = 1,
                                         .cap_user_time = 1,
                                         .time_shift = 10,
                                         .time_mult = 512,
                                         .time_offset = (uint64_t)-1000};
    assert_true(pfl_direct_read(&processor, pages, 1, reading));
    assert_memory_equal(words, ((uint64_t[]){1, 1200, 800, 4900}), sizeof words);

    page.index = 0;
    assert_false(pfl_direct_read(&processor, pages, 1, reading));
    page.index = (1 << 29) + 1; /* Intel's topdown fractions */
    assert_false(pfl_direct_read(&processor, pages, 1, reading));
    page.index = 1;
    page.cap_user_rdpmc = 0;
    assert_false(pfl_direct_read(&processor, pages, 1, reading));
}

TEST(hardware_counts_are_plausible_multiplexed_and_safe_across_a_fork)
{
    skip_unless(may(MAY_SAMPLE_CYCLES), "there is no hardware PMU");
    const char *many = "instructions:u";
    struct perflet_counters *alone = open_on(many, 0, 0);
    for (int i = 0; i < 40; i++)
        many = format("%s,instructions:u", many);
    perflet_counters_start(alone);
    write_times(&first, 1000000);
    assert_true(read_count(alone, 0)->value >= 2000000 ||
                perflet_counters_get(alone, 0)->time_running <
                    perflet_counters_get(alone, 0)->time_enabled);
    int status;
    if (fork() == 0)
        _exit(perflet_counters_read(alone, NULL) != 0);
    assert_true(wait(&status) > 0 && status == 0);
    perflet_counters_close(alone);

    struct perflet_counters *crowded = open_on(many, 0, 0);
    perflet_counters_start(crowded);
    burn(0.5);
    assert_true(read_count(crowded, 40)->flags &
                (PERFLET_COUNT_SCALED | PERFLET_COUNT_NEVER_SCHEDULED));
    perflet_counters_close(crowded);
}

static bool resolve_raw(const char *name, union perflet_attr *attr, void *raw)
{
    *attr = *(union perflet_attr *)raw;
    return strcmp(name, "Raw") == 0;
}

static void inherit(const char *name, union perflet_attr *attr, void *raw)
{
    (void)name;
    (void)raw;
    perflet_attr_set(attr, "inherit", 1);
}

TEST(a_raw_attr_opens_and_any_attr_can_be_adjusted)
{
    need_watchpoints();
    union perflet_attr raw = {.bytes = {0}};
    raw.known = (struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                         .bp_type = 2,
                                         .bp_addr = (uintptr_t)&first,
                                         .bp_len = 4,
                                         .exclude_kernel = 1};
    struct perflet_event_options naming = {
        .size = sizeof naming, .resolve = resolve_raw, .adjust = inherit, .context = &raw};
    struct perflet_counters_options options = {.size = sizeof options, .event_options = &naming};
    struct perflet_counters *counters;
    pthread_t thread;
    expect_ok(perflet_counters_open("Raw", &options, &counters, &error));
    perflet_counters_start(counters);
    pthread_create(&thread, NULL, write_hundred, NULL);
    pthread_join(thread, NULL);
    assert_int_equal(read_count(counters, 0)->value, 100);
    perflet_counters_close(counters);
}

RUN_TESTS(CASE(start_stop_reset_and_lap_count_exactly),
          CASE(a_group_is_read_at_one_instant_and_without_allocating),
          CASE(a_process_is_its_present_and_future_threads),
          CASE(threads_born_during_the_opening_count_once), CASE(cpus_are_counted_apart_and_summed),
          CASE(a_cgroup_counts_its_tasks), CASE(a_zero_that_means_nothing_is_flagged),
          CASE(scaling_is_exact_and_cannot_overflow),
          CASE(a_direct_read_retries_extends_the_sign_and_knows_when_not_to),
          CASE(hardware_counts_are_plausible_multiplexed_and_safe_across_a_fork),
          CASE(a_raw_attr_opens_and_any_attr_can_be_adjusted))
