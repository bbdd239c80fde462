/* The unwinder alone, and the recorder's whole pipeline on the rings of a large machine. */
#include "bench.h"

#include "pipeline/pipeline.h"
#include "recorder/sampling.h"
#include "ring/merge.h"
#include "sink/file.h"
#include "sink/profile.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/utsname.h>

enum {
    SAMPLES = 2048,
    SLOT = 1 << 16, /* holds any record */
    REPEATS = 50,
    PASSES = 25,
    FIRST_TID = 1 << 23, /* above any real one */
};

/* What clang's first seconds gave. */
struct capture {
    struct perflet_sampler *sampler;
    struct pfl_demux demux;
    PFL_VECTOR(struct perf_event_header *) samples, others;
};

static struct perflet_error error = {.message = "out of memory"};

static void need(bool condition)
{
    if (!condition)
        errx(1, "%s", error.message);
}

static void capture_clang(struct capture *capture)
{
    struct perflet_command *command;
    struct pfl_notices notices = {0};
    need(perflet_command_open((char *const *)CLANG_WORKLOAD, &command, &error) == 0);
    struct perflet_target target = {
        .size = sizeof target, .kind = PERFLET_TARGET_COMMAND, .pid = perflet_command_pid(command)};
    struct perflet_recorder_options options = {.events = "cpu-clock:u", .frequency = 499};
    need(pfl_sampling_open(&options, &target, &notices, &capture->sampler, &error) == 0 &&
         pfl_demux_add(&capture->demux, perflet_sampler_event(capture->sampler, 0), &error) == 0 &&
         perflet_command_start(command, &error) == 0);

    const struct perflet_record *record;
    for (int status; perflet_command_wait(command, 5, &status, &error) == 0;) {
        while (perflet_sampler_next(capture->sampler, &record, &error) > 0) {
            struct perf_event_header *copy = malloc((size_t)record->bytes.size);
            need(copy);
            memcpy(copy, record->bytes.data, (size_t)record->bytes.size);
            need(pfl_vector_push(
                record->type == PERF_RECORD_SAMPLE ? &capture->samples : &capture->others, copy));
        }
    }
    perflet_command_close(command);
    pfl_notices_free(&notices);
    if (!capture->samples.count)
        errx(1, "clang gave no samples");
}

static struct perflet_record *decode(struct capture *capture, const struct perf_event_header *bytes)
{
    struct perflet_record *record;
    need(pfl_demux_decode(&capture->demux, bytes, &record, &error) == 0);
    return record;
}

/* What a recorder has, without the rings. The pipeline comes first. */
struct recording {
    struct pfl_pipeline pipeline;
    struct pfl_encoder encoder;
    struct pfl_file_sink file;
    struct pfl_name_cache names;
    struct pfl_profile_sink *profile;
};

static struct pfl_pipeline *open_pipeline(struct capture *capture, int fd)
{
    const struct perflet_event *event = perflet_sampler_event(capture->sampler, 0);
    struct recording *recording = calloc(1, sizeof *recording);
    struct utsname system;
    need(recording && uname(&system) == 0);
    struct pfl_pipeline *pipeline = &recording->pipeline;
    need(pfl_pipeline_init(pipeline, system.machine, true) == 0 &&
         pfl_pipeline_add_event(pipeline, event->attr, NULL) == 0 &&
         pfl_encoder_add_event(&recording->encoder, event, NULL) == 0 &&
         pfl_file_sink_begin(&recording->file, &recording->encoder, &(struct pfl_output){.fd = fd},
                             NULL, false) == 0);
    recording->profile =
        pfl_profile_sink_open(recording->encoder.events.items, 1,
                              &(struct perflet_profile_options){0}, &recording->names);
    need(recording->profile && pfl_pipeline_add_sink(pipeline, &recording->profile->sink) == 0 &&
         pfl_pipeline_add_sink(pipeline, &recording->file.sink) == 0);
    pipeline->stacks.unwinder->is_live = false;
    pfl_vector_each (other, &capture->others)
        need(pfl_pipeline_take(pipeline, decode(capture, *other)) == 0);
    return pipeline;
}

static void close_pipeline(struct pfl_pipeline *pipeline)
{
    struct recording *recording = (struct recording *)pipeline;
    pfl_profile_sink_close(recording->profile);
    pfl_file_sink_free(&recording->file);
    pfl_encoder_free(&recording->encoder);
    pfl_pipeline_free(pipeline);
    free(recording);
}

static void measure_unwinder(struct capture *capture, struct pfl_pipeline *pipeline)
{
    struct series seconds = {0};
    double frames = 0;
    double whole = 0;
    for (int turn = 0; turn < runs; turn++) {
        double total = 0;
        frames = whole = 0;
        pfl_vector_each (sample, &capture->samples) {
            const struct perflet_record *record = decode(capture, *sample);
            struct pfl_space *space =
                pfl_tracker_thread(&pipeline->tracker, record->pid, record->tid)->space;
            const struct perf_event_attr *attr = pipeline->attrs.items[0];
            const struct pfl_chain *chain =
                pfl_unwind(pipeline->stacks.unwinder, attr, record, space);
            double began = now();
            for (int i = 0; i < REPEATS; i++)
                pfl_unwind(pipeline->stacks.unwinder, attr, record, space);
            total += (now() - began) / REPEATS;
            frames += (double)chain->count - 1;
            whole += !chain->status.truncation;
        }
        series_add(&seconds, total / frames);
    }
    printf(
        "clang's stacks, with %.0f frames on average and %.1f%% whole\n  %-24s %24s ns a frame\n",
        frames / (double)capture->samples.count, 100 * whole / (double)capture->samples.count,
        "warm caches", series_text(&seconds, 1e9, 1));
}

/* Each ring gets a thread of its own, and the rings take turns in time. */
static void fill_ring(struct pfl_ring *ring, const struct capture *capture, size_t index,
                      size_t rings)
{
    uint8_t *data = malloc(SAMPLES / rings * SLOT);
    *ring = (struct pfl_ring){
        .control = calloc(1, sizeof *ring->control), .data = data, .size = SAMPLES / rings * SLOT};
    need(data && ring->control);
    for (size_t i = 0; i < SAMPLES / rings; i++) {
        size_t which = (index * SAMPLES / rings + i) * capture->samples.count / SAMPLES;
        const struct perf_event_header *sample = capture->samples.items[which];
        uint64_t *words = memcpy(data + ring->control->data_head, sample, sample->size);
        memcpy((uint32_t *)&words[2] + 1, &(uint32_t){(uint32_t)(FIRST_TID + index)}, 4);
        words[3] = i * rings + index + 1;
        ring->control->data_head += sample->size;
    }
}

static void drain_rings(struct capture *capture, struct pfl_merge *merge,
                        struct pfl_pipeline *pipeline)
{
    for (size_t i = 0; i < merge->lane_count; i++)
        merge->lanes[i].ring.tail = 0;
    for (const struct perf_event_header *next; pfl_merge_next(merge, &capture->demux, &next) > 0;) {
        need(pfl_pipeline_take(pipeline, decode(capture, next)) == 0);
        pfl_merge_hold(merge, pfl_pipeline_holds_records(pipeline));
    }
    need(pfl_pipeline_end_round(pipeline, 0, false) == 0 &&
         pfl_pipeline_settle(pipeline, false) == 0);
}

static void measure_rings(struct capture *capture, size_t rings, int fd)
{
    struct pfl_merge merge;
    need(pfl_merge_init(&merge, rings) == 0);
    for (size_t i = 0; i < rings; i++)
        fill_ring(&merge.lanes[i].ring, capture, i, rings);

    double first_size = 0;
    for (long threads = 1; threads <= PFL_MIN(sysconf(_SC_NPROCESSORS_ONLN), 16); threads *= 2) {
        need(ftruncate(fd, 0) == 0);
        struct pfl_pipeline *pipeline = open_pipeline(capture, fd);
        for (long i = 1; i < threads; i++)
            need(pfl_pipeline_add_thread(pipeline));
        drain_rings(capture, &merge, pipeline);
        struct series rate = {0};
        for (int turn = 0; turn < runs; turn++) {
            double began = now();
            for (int pass = 0; pass < PASSES; pass++)
                drain_rings(capture, &merge, pipeline);
            series_add(&rate, SAMPLES * PASSES / (now() - began));
        }
        printf("  %3zu rings, %2ld %-9s %24s thousand samples a second, %.0f a thread\n", rings,
               threads, threads > 1 ? "threads" : "thread", series_text(&rate, 1e-3, 0),
               series_median(&rate) / 1e3 / (double)threads);
        if (threads == 1)
            first_size = (double)lseek(fd, 0, SEEK_END);
        else
            agree("bytes written, and by one thread", (double)lseek(fd, 0, SEEK_END), first_size,
                  0);
        close_pipeline(pipeline);
    }
    for (size_t i = 0; i < rings; i++) {
        free((void *)merge.lanes[i].ring.data);
        free(merge.lanes[i].ring.control);
        merge.lanes[i].ring = (struct pfl_ring){0};
    }
    pfl_merge_free(&merge);
}

void bench_unwinding(void)
{
    struct capture capture = {0};
    int fd = open("replayed.data", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    capture_clang(&capture);
    struct pfl_pipeline *pipeline = open_pipeline(&capture, fd);
    measure_unwinder(&capture, pipeline);
    close_pipeline(pipeline);

    printf("the same samples, from full rings to the file\n");
    measure_rings(&capture, 64, fd);
    measure_rings(&capture, 256, fd);

    close(fd);
    pfl_vector_each (sample, &capture.samples)
        free(*sample);
    pfl_vector_each (other, &capture.others)
        free(*other);
    pfl_vector_free(&capture.samples);
    pfl_vector_free(&capture.others);
    pfl_demux_free(&capture.demux);
    perflet_sampler_close(capture.sampler);
}
