/*
 * Sampling: the kernel's rings, read as one stream of records.
 *
 *     perflet_sampler_open("cpu-clock", &options, &sampler, &error);
 *     perflet_sampler_start(sampler);
 *     work();
 *     while (perflet_sampler_next(sampler, &record, &error) > 0)
 *         if (record->type == PERF_RECORD_SAMPLE)
 *             use(&record->sample);
 */
#ifndef PERFLET_SAMPLER_H
#define PERFLET_SAMPLER_H

#include <perflet/record.h>

struct perflet_sampler;

enum perflet_sampler_flag {
    /* Also deliver the MMAP2, COMM, FORK and EXIT records that give addresses their meaning. */
    PERFLET_SAMPLER_TRACK_TASKS = 1 << 0,
    /* Leave the kernel's frames, or the user's, out of PERF_SAMPLE_CALLCHAIN. */
    PERFLET_SAMPLER_NO_KERNEL_CHAIN = 1 << 1,
    PERFLET_SAMPLER_NO_USER_CHAIN = 1 << 2,
};

struct perflet_sampler_options {
    size_t size;
    const struct perflet_target *target;
    uint64_t frequency; /* samples a second; 999 unless this or `period` is set */
    uint64_t period;    /* events between samples */
    /* PERF_SAMPLE_* bits beyond IP, TID and TIME (CLOCK_MONOTONIC), which every sample has. */
    uint64_t fields;
    uint64_t user_registers; /* a mask of <asm/perf_regs.h> numbers; adds PERF_SAMPLE_REGS_USER */
    /* Bytes of each ring; by default enough for a tenth of a second. Shrinks to fit. */
    uint64_t ring_size;
    /* Bytes of stack to copy; adds PERF_SAMPLE_STACK_USER. Shrinks until a ring holds 15. */
    uint32_t user_stack_size;
    uint32_t max_frames;     /* of a call chain; by default kernel.perf_event_max_stack */
    uint32_t wakeup_samples; /* make the descriptor readable this often; by default at 1/4 full */
    uint32_t flags;          /* enum perflet_sampler_flag */
};

struct perflet_sampler_totals {
    uint64_t samples;   /* delivered so far */
    uint64_t lost;      /* records that found their ring full */
    uint64_t throttles; /* times that the kernel paused sampling because it cost too much */
    uint64_t ring_size; /* bytes that each ring really has */
};

/*
 * Opens the events, stopped. Those of a command start by themselves at its exec.
 * With NULL for `events` it samples cycles, or cpu-clock where those cannot be sampled.
 */
PERFLET_API int perflet_sampler_open(const char *events,
                                     const struct perflet_sampler_options *options,
                                     struct perflet_sampler **sampler, struct perflet_error *error);
PERFLET_API void perflet_sampler_close(struct perflet_sampler *sampler);

PERFLET_API int perflet_sampler_start(struct perflet_sampler *sampler);
PERFLET_API int perflet_sampler_stop(struct perflet_sampler *sampler);

/*
 * A descriptor for poll or epoll that becomes readable when records are due. Call
 * perflet_sampler_wait() with a timeout of 0 to quiet it. It belongs to the sampler.
 */
PERFLET_API int perflet_sampler_fd(const struct perflet_sampler *sampler);

/* Waits until records are due: 1, or 0 after `timeout_ms` (-1: no limit) or a signal. */
PERFLET_API int perflet_sampler_wait(struct perflet_sampler *sampler, int timeout_ms);

/*
 * Returns 1 and the next record, straight from its ring and valid until the next call.
 * Returns 0 at the end of a round, which holds everything written before its first call; the call
 * after that begins another. Rings are merged by time, and a record never precedes its cause,
 * such as the MMAP2 of the code that it samples.
 */
PERFLET_API int perflet_sampler_next(struct perflet_sampler *sampler,
                                     const struct perflet_record **record,
                                     struct perflet_error *error);

/* Brings the totals up to date. They belong to the sampler. */
PERFLET_API const struct perflet_sampler_totals *
perflet_sampler_totals(struct perflet_sampler *sampler);

/* The event or the notice at `index`, or NULL past the last. They live as long as the sampler. */
PERFLET_API const struct perflet_event *perflet_sampler_event(const struct perflet_sampler *sampler,
                                                              size_t index);
PERFLET_API const char *perflet_sampler_notice(const struct perflet_sampler *sampler, size_t index);

#endif
