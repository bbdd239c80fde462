/* Each allocation in libperflet fails in turn, those inside the C library included. */
#include "machine.h"

#include <perflet/perflet.h>

#include <dirent.h>
#include <sys/wait.h>

static struct {
    long countdown; /* the allocation that brings this to 0 fails */
    bool stays_out; /* and so do all after it */
    long blocks;
} heap;

#if !IS_SANITIZED && defined(__GLIBC__)

#define SEEN_BY_LIBC __attribute__((visibility("default")))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

static bool must_fail(void)
{
    bool fails = heap.countdown ? --heap.countdown == 0 : heap.stays_out;
    errno = fails ? ENOMEM : errno;
    return fails;
}

static void *counted(void *block)
{
    heap.blocks += block != NULL;
    return block;
}

SEEN_BY_LIBC void *malloc(size_t size)
{
    return must_fail() ? NULL : counted(__libc_malloc(size));
}

SEEN_BY_LIBC void *calloc(size_t count, size_t size)
{
    return must_fail() ? NULL : counted(__libc_calloc(count, size));
}

SEEN_BY_LIBC void *realloc(void *block, size_t size)
{
    heap.blocks -= block && !size;
    return !block ? malloc(size) : size && must_fail() ? NULL : __libc_realloc(block, size);
}

SEEN_BY_LIBC void *aligned_alloc(size_t alignment, size_t size)
{
    return must_fail() ? NULL : counted(__libc_memalign(alignment, size));
}

SEEN_BY_LIBC void free(void *block)
{
    heap.blocks -= block != NULL;
    __libc_free(block);
}

#endif

static size_t count_descriptors(void)
{
    size_t count = 0;
    DIR *directory = opendir("/proc/self/fd");
    expect(directory, "there is no /proc");
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

/* A job returns its first failure, and has closed whatever it opened. */
static void fail_each_allocation(int (*job)(const char *), const char *argument)
{
    need_no_sanitizer();
    expect_ok(job(argument)); /* the C library keeps what it allocates the first time */
    size_t descriptors = count_descriptors();
    long refusals = 0;
    for (long turn = 0, unused = 0; !unused; turn++) {
        long nth = turn / 2 + 1;
        long blocks = heap.blocks;
        error = (struct perflet_error){0};
        heap.countdown = nth;
        heap.stays_out = turn % 2;
        int result = job(argument);
        unused = heap.countdown;
        heap.countdown = heap.stays_out = 0;
        blocks = heap.blocks - blocks;

        expect(!blocks, "%s: failing allocation %ld leaks %ld blocks", argument, nth, blocks);
        expect(count_descriptors() == descriptors, "%s: failing %ld leaks a descriptor", argument,
               nth);
        expect(result >= 0 || (!unused && result == -ENOMEM && error.code == ENOMEM),
               "%s: failing allocation %ld gives %d, %s", argument, nth, result, error.message);
        refusals += result < 0;
    }
    assert_true(refusals > 0);
    expect_no_text(read_file("/proc/self/maps", NULL), "perf_event");
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static struct perflet_event_options machine = {.size = sizeof machine, .tracefs = "tracing"};

static size_t whole_answer; /* a digest of what the first run gave */

static int check_answer(size_t digest)
{
    whole_answer = whole_answer ? whole_answer : digest;
    return whole_answer == digest ? 0 : -EDOM;
}

static int parse(const char *names)
{
    struct perflet_events *events;
    int result = perflet_events_parse(names, &machine, &events, &error);
    size_t digest = 0;
    const struct perflet_event *event;
    for (size_t i = 0; result == 0 && (event = perflet_events_get(events, i)); i++)
        digest = digest * 31 + strlen(event->name) + strlen(event->unit) + !event->cpus +
                 !event->format + event->attr->type + (size_t)event->attr->config +
                 (event->scale == 1);
    perflet_events_close(events);
    return result < 0 ? result : check_answer(digest);
}

static void count_name(const char *name, enum perflet_event_kind kind, void *count)
{
    *(size_t *)count += strlen(name) + kind;
}

static int list(const char *unused)
{
    (void)unused;
    size_t count = 0;
    int result = perflet_event_names(&machine, count_name, &count, &error);
    return result < 0 ? result : check_answer(count);
}

TEST(in_parsing_and_listing_events)
{
    static const char *const cases[][2] = {
        {"plain", "cs,{cycles,branches:k}:u,r01c2,mem:0x1000/8:w,LLC-store-misses"},
        {"plain", "cpu/mem-loads,ldlat=30,name=mine/,energy-pkg,imc/config=5/,kprobe:vfs_read+4"},
        {"plain", "sched:*,irq:handler"},
        {"hybrid", "cycles,{instructions,branches},r3c"},
    };
    output_of("sh", SOURCE_DIRECTORY "/tests/support/pmus.sh");
    for (size_t i = 0; i < COUNT(cases); i++) {
        machine.sysfs = cases[i][0];
        whole_answer = 0;
        fail_each_allocation(parse, cases[i][1]);
    }
    machine.sysfs = "plain";
    whole_answer = 0;
    fail_each_allocation(list, "all names");
}

static struct perflet_target target = {.size = sizeof target};

static int count(const char *names)
{
    struct perflet_counters_options options = {
        .size = sizeof options, .target = &target, .flags = PERFLET_COUNTERS_SKIP_UNSUPPORTED};
    struct perflet_counters *counters;
    int result = perflet_counters_open(names, &options, &counters, &error);
    if (result == 0)
        result = perflet_counters_start(counters) ?: perflet_counters_lap(counters, &error);
    perflet_counters_close(counters);
    return result;
}

TEST(in_counters)
{
    need_sampling();
    target.kind = PERFLET_TARGET_THIS_THREAD;
    fail_each_allocation(count, "{task-clock,page-faults},cycles,cs");
    target.kind = PERFLET_TARGET_PROCESS;
    fail_each_allocation(count, "{task-clock,page-faults},cycles,cs");
}

static int move_watchpoint(const char *name)
{
    struct perflet_counters *counters;
    int result = perflet_counters_open(name, NULL, &counters, &error);
    if (result == 0)
        result = perflet_events_modify(perflet_counters_events(counters), 0, name, &error);
    perflet_counters_close(counters);
    return result;
}

TEST(in_moving_a_watchpoint)
{
    static long watched;
    need_watchpoints();
    fail_each_allocation(move_watchpoint, WRITES_TO(watched));
}

static uint32_t sampler_flags;

static int sample(const char *names)
{
    struct perflet_sampler_options options = {.size = sizeof options,
                                              .target = &target,
                                              .period = 100000,
                                              .fields = PERF_SAMPLE_CALLCHAIN,
                                              .ring_size = 64 << 10,
                                              .flags = sampler_flags};
    struct perflet_sampler *sampler;
    const struct perflet_record *record;
    int result = perflet_sampler_open(names, &options, &sampler, &error);
    if (result == 0)
        result = perflet_sampler_start(sampler);
    if (result == 0) {
        burn(0.001);
        perflet_sampler_stop(sampler);
    }
    for (int round = 0; round < 2 && result == 0; round++)
        while ((result = perflet_sampler_next(sampler, &record, &error)) > 0)
            ;
    perflet_sampler_close(sampler);
    return result;
}

TEST(in_a_sampler)
{
    static const uint32_t flags[] = {PERFLET_SAMPLER_TRACK_TASKS, PERFLET_SAMPLER_OVERWRITE,
                                     PERFLET_SAMPLER_DEFER_CHAINS};
    need_sampling();
    for (size_t i = 0; i < COUNT(flags); i++) {
        sampler_flags = flags[i];
        target.kind = i ? PERFLET_TARGET_THIS_THREAD : PERFLET_TARGET_PROCESS;
        fail_each_allocation(sample, i ? "cpu-clock" : "cpu-clock,faults");
    }
}

static int translate(const char *name)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    struct perflet_record record = {.type = PERF_RECORD_COMM, .comm.comm = name};
    struct perflet_record *decoded;
    struct perflet_codec *codec;
    uint64_t bytes[16];
    int result = perflet_codec_open(&attr, &codec, &error);
    if (result == 0)
        result = perflet_codec_encode(codec, &record, bytes, sizeof bytes, &error);
    if (result > 0)
        result = perflet_codec_decode(codec, bytes, sizeof bytes, &decoded, &error);
    perflet_codec_close(codec);
    return result;
}

TEST(in_a_codec)
{
    fail_each_allocation(translate, "name");
}

static int count_command(const char *program)
{
    struct perflet_command *command;
    int result = perflet_command_open((char *[]){(char *)program, NULL}, &command, &error);
    if (result == 0) {
        target = (struct perflet_target){sizeof target, PERFLET_TARGET_COMMAND,
                                         .pid = perflet_command_pid(command)};
        result = count("task-clock") ?: perflet_command_start(command, &error);
    }
    if (result == 0)
        result = perflet_command_wait(command, -1, NULL, &error);
    perflet_command_close(command);
    target.pid = 0;
    return result;
}

TEST(in_a_command)
{
    need_sampling();
    fail_each_allocation(count_command, "true");
}

RUN_TESTS(CASE(in_parsing_and_listing_events), CASE(in_counters), CASE(in_moving_a_watchpoint),
          CASE(in_a_sampler), CASE(in_a_codec), CASE(in_a_command))
