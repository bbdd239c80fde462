/* Deferred call chains: in the real kernel, and in made-up streams that lose and reorder. */
#include "machine.h"

#include "codec/stitch.h"

#include <perflet/perflet.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

#define KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define USER ((uint64_t)PERF_CONTEXT_USER)

static void need_deferring(const char *test)
{
    skip_test_unless(may(MAY_SAMPLE_KERNEL), test, "sampling the kernel is not permitted");
    skip_test_unless(may(MAY_DEFER_CHAINS), test, "the kernel cannot defer call chains");
}

static struct perflet_sampler *start_sampler(const char *test, const char *events,
                                             struct perflet_sampler_options options)
{
    struct perflet_sampler *sampler;
    need_deferring(test);
    options.size = sizeof options;
    options.flags |= PERFLET_SAMPLER_DEFER_CHAINS;
    expect_ok(perflet_sampler_open(events, &options, &sampler, &error));
    perflet_sampler_start(sampler);
    return sampler;
}

static uint64_t first_user_address(struct perflet_callchain chain)
{
    for (uint64_t i = 0; i + 1 < chain.nr; i++)
        if (chain.ips[i] == USER)
            return chain.ips[i + 1];
    return 0;
}

static void read_randomness(void)
{
    static char buffer[16 << 20];
    int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    assert_true(read(fd, buffer, sizeof buffer) > 0);
    close(fd);
}

TEST(one_long_call_gives_many_samples_and_one_answer)
{
    struct perflet_sampler *sampler = start_sampler(
        __func__, "task-clock",
        (struct perflet_sampler_options){.period = 100000, .flags = PERFLET_SAMPLER_UNSTITCHED});
    read_randomness();
    perflet_sampler_stop(sampler);
    uint64_t cookie = 0;
    size_t sharing = 0;
    size_t most_answered = 0;
    for (const struct perflet_record *record; perflet_sampler_next(sampler, &record, &error) > 0;) {
        struct perflet_callchain chain = record->sample.callchain;
        if (record->type == PERF_RECORD_SAMPLE) {
            assert_int_equal(chain.ips[chain.nr - 2], PERFLET_CONTEXT_USER_DEFERRED);
            sharing = chain.ips[chain.nr - 1] == cookie ? sharing + 1 : 1;
            cookie = chain.ips[chain.nr - 1];
        } else if (record->type == PERFLET_RECORD_CALLCHAIN_DEFERRED &&
                   record->deferred.cookie == cookie) {
            most_answered = sharing > most_answered ? sharing : most_answered;
        }
    }
    assert_true(most_answered > 20);
    perflet_sampler_close(sampler);
}

static void *migrate_and_exit(void *unused)
{
    for (unsigned i = 0; i < 200; i++)
        move_to_cpu(i); /* a call that begins on one CPU and returns on another */
    read_randomness();
    return unused;
}

/* The registers in each sample say where its thread was, whatever the chain says. */
TEST(stitched_chains_start_at_the_samples_own_pc_across_cpus)
{
    uint64_t pc;
    struct perflet_target process = {.size = sizeof process, .kind = PERFLET_TARGET_PROCESS};
    if (perflet_register_mask(NULL, "pc", &pc, &error) < 0)
        expect_ok(perflet_register_mask(NULL, "ip", &pc, &error));
    struct perflet_sampler *sampler =
        start_sampler(__func__, "task-clock/period=200000/,cs/period=1/",
                      (struct perflet_sampler_options){
                          .target = &process, .user_registers = pc, .ring_size = 2 << 20});
    pthread_t thread;
    move_to_any_cpu();
    pthread_create(&thread, NULL, migrate_and_exit, NULL);
    pthread_join(thread, NULL);
    perflet_sampler_stop(sampler);

    size_t stitched[2] = {0};
    for (const struct perflet_record *record; perflet_sampler_next(sampler, &record, &error) > 0;) {
        assert_int_not_equal(record->type, PERFLET_RECORD_CALLCHAIN_DEFERRED);
        if (record->type != PERF_RECORD_SAMPLE ||
            record->sample.deferral != PERFLET_DEFERRAL_STITCHED)
            continue;
        assert_int_equal(first_user_address(record->sample.callchain),
                         record->sample.regs_user.values[0]);
        stitched[record->event]++;
    }
    assert_true(stitched[0] > 20 && (stitched[1] >= 190 || sysconf(_SC_NPROCESSORS_ONLN) == 1));
    perflet_sampler_close(sampler);
}

TEST(a_thread_that_is_still_blocked_keeps_its_sample)
{
    struct perflet_command *command;
    need_deferring(__func__);
    expect_ok(perflet_command_open((char *[]){"sleep", "60", NULL}, &command, &error));
    struct perflet_target target = {
        .size = sizeof target, .kind = PERFLET_TARGET_COMMAND, .pid = perflet_command_pid(command)};
    struct perflet_sampler *sampler = start_sampler(
        __func__, "cs", (struct perflet_sampler_options){.target = &target, .period = 1});
    expect_ok(perflet_command_start(command, &error));
    wait_until(strtol(read_file(format("/proc/%d/syscall", target.pid), NULL), NULL, 10) ==
               SYS_clock_nanosleep);

    const struct perflet_record *record;
    while (perflet_sampler_next(sampler, &record, &error) > 0)
        ;
    perflet_sampler_stop(sampler);
    assert_int_equal(perflet_sampler_next(sampler, &record, &error), 1);
    assert_int_equal(record->sample.deferral, PERFLET_DEFERRAL_UNANSWERED);
    assert_true(record->sample.callchain.nr > 2 && record->sample.callchain.ips[0] == KERNEL);
    assert_true(perflet_sampler_totals(sampler)->unanswered >= 1);

    kill(target.pid, SIGKILL);
    perflet_command_wait(command, -1, NULL, NULL);
    perflet_command_close(command);
    perflet_sampler_close(sampler);
}

struct stream {
    struct pfl_demux demux;
    struct pfl_stitcher stitcher;
    size_t samples, stitched, delivered;
};

/* A sample's kernel frame is its cookie, and so is each frame of the answer to that. */
static void take_ready(struct stream *stream)
{
    for (struct perflet_record *record; pfl_stitcher_next(&stream->stitcher, &record, &error) > 0;
         stream->delivered++) {
        struct perflet_callchain chain = record->sample.callchain;
        bool is_stitched = record->sample.deferral == PERFLET_DEFERRAL_STITCHED;
        uint64_t answered = is_stitched ? PFL_MIN(chain.ips[1] % 8, 4) : 0;
        assert_int_equal(chain.nr, answered ? 3 + answered : 2);
        for (uint64_t i = 3; i < chain.nr; i++)
            assert_int_equal(chain.ips[i], chain.ips[1]);
        stream->stitched += is_stitched;
    }
}

static void feed(struct stream *stream, uint32_t type, uint32_t tid, uint64_t cookie)
{
    uint64_t entries[] = {KERNEL, cookie, PERFLET_CONTEXT_USER_DEFERRED, cookie};
    uint64_t answer[] = {cookie, cookie, cookie, cookie, cookie, cookie, cookie};
    struct perflet_record made = {.type = type, .tid = tid, .sample.callchain = {4, entries}};
    if (type == PERF_RECORD_EXIT)
        made.task.tid = tid;
    else
        made.deferred = (struct perflet_deferred){cookie, {cookie % 8, answer}};

    uint64_t bytes[32];
    struct perflet_record *record;
    expect_ok(perflet_codec_encode(stream->demux.events.items->codec, &made, bytes, sizeof bytes,
                                   &error));
    expect_ok(pfl_demux_decode(&stream->demux, (void *)bytes, &record, &error));
    assert_int_equal(pfl_stitcher_add(&stream->stitcher, record), type != PERF_RECORD_EXIT);
    assert_true(stream->stitcher.bytes <= stream->stitcher.most_bytes);
    stream->samples += type == PERF_RECORD_SAMPLE;
    take_ready(stream);
}

/* Returns how many samples went without an answer that was in the stream. */
static size_t run_stream(size_t memory)
{
    static struct stream stream;
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN,
                                   .sample_id_all = 1};
    struct {
        uint64_t cookie;
        size_t waiting;
        bool is_answered;
    } threads[50] = {0};
    size_t answerable = 0;
    stream = (struct stream){.samples = 0};
    expect_ok(pfl_demux_add(&stream.demux, &(struct perflet_event){.attr = &attr}, &error));
    pfl_stitcher_init(&stream.stitcher, &stream.demux, memory, 5);

    for (uint64_t step = 1; step < 100000; step++) {
        uint32_t tid = (uint32_t)random_below(COUNT(threads));
        uint64_t choice = random_below(20);
        if (choice < 14 && threads[tid].cookie) {
            feed(&stream, PERF_RECORD_SAMPLE, tid, threads[tid].cookie);
            ++*(threads[tid].is_answered ? &answerable : &threads[tid].waiting);
        } else if (choice < 17 && threads[tid].cookie) {
            feed(&stream, PERFLET_RECORD_CALLCHAIN_DEFERRED, tid, threads[tid].cookie);
            answerable += threads[tid].is_answered ? 0 : threads[tid].waiting;
            threads[tid].is_answered = true;
        } else {
            if (choice == 19)
                feed(&stream, PERF_RECORD_EXIT, tid, 0);
            memset(&threads[tid], 0, sizeof *threads);
            threads[tid].cookie = step;
        }
    }
    pfl_stitcher_flush(&stream.stitcher);
    take_ready(&stream);
    assert_int_equal(stream.delivered, stream.samples);
    assert_true(stream.stitcher.bytes == 0 && stream.stitcher.threads.count == 0 &&
                stream.stitched > 1000);
    pfl_stitcher_free(&stream.stitcher);
    pfl_demux_free(&stream.demux);
    return answerable - stream.stitched;
}

TEST(no_sample_is_dropped_or_misjoined_and_memory_is_bounded)
{
    assert_int_equal(run_stream(16 << 20), 0);
    assert_in_range(run_stream(8 << 10), 1, 100000);
}

RUN_TESTS(CASE(one_long_call_gives_many_samples_and_one_answer),
          CASE(stitched_chains_start_at_the_samples_own_pc_across_cpus),
          CASE(a_thread_that_is_still_blocked_keeps_its_sample),
          CASE(no_sample_is_dropped_or_misjoined_and_memory_is_bounded))
