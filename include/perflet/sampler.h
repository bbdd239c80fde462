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
    /* Also deliver a SWITCH record whenever a thread leaves a CPU or returns to it. */
    PERFLET_SAMPLER_SWITCHES = 1 << 3,
    /*
     * A flight recorder: new records overwrite the oldest. Each round delivers, oldest first, what
     * the rings hold that no earlier round did.
     */
    PERFLET_SAMPLER_OVERWRITE = 1 << 4,
    /* Send SIGTRAP to the thread at each sample; see perflet_sigtrap_data(). Not for a command. */
    PERFLET_SAMPLER_SIGTRAP = 1 << 5,
    /*
     * Have the kernel walk the user's stack once, as it returns to user space (Linux 6.19; else a
     * notice, and ordinary chains). A sample is held until that part of its chain has come, so it
     * may follow later records. If that never comes, it is delivered without: when its thread moves
     * on or ends, when `stitch_memory` is used up, or in the round after perflet_sampler_stop().
     */
    PERFLET_SAMPLER_DEFER_CHAINS = 1 << 6,
    /* With that: deliver samples and CALLCHAIN_DEFERRED records as they are, without stitching. */
    PERFLET_SAMPLER_UNSTITCHED = 1 << 7,
};

struct perflet_sampler_options {
    size_t size;
    const struct perflet_target *target;
    /*
     * Samples a second; by default 999, but every hit of a tracepoint or probe. A clock with a
     * frequency samples even tasks that live less than a period, if the caller waits for records
     * through perflet_sampler_wait() or perflet_sampler_fd(); docs/stacks.md says how.
     */
    uint64_t frequency;
    uint64_t period; /* events between samples */
    /* PERF_SAMPLE_* bits beyond IP, TID and TIME (CLOCK_MONOTONIC), which every sample has.
       That of a tracepoint has RAW too, and that of a breakpoint ADDR. */
    uint64_t fields;
    uint64_t user_registers; /* a mask of <asm/perf_regs.h> numbers; adds PERF_SAMPLE_REGS_USER */
    /* Bytes of each ring; by default enough for a tenth of a second. Shrinks to fit. */
    uint64_t ring_size;
    /* Bytes of stack to copy; adds PERF_SAMPLE_STACK_USER. Shrinks until a ring holds 15. */
    uint32_t user_stack_size;
    uint32_t max_frames;     /* of a call chain; by default kernel.perf_event_max_stack */
    uint32_t wakeup_samples; /* make the descriptor readable this often; by default at 1/4 full */
    uint32_t flags;          /* enum perflet_sampler_flag */
    const struct perflet_event_options *event_options;
    uint64_t interrupt_registers; /* like `user_registers`; adds PERF_SAMPLE_REGS_INTR */
    uint64_t branches;            /* PERF_SAMPLE_BRANCH_* bits; adds PERF_SAMPLE_BRANCH_STACK */
    uint64_t wakeup_bytes;        /* a watermark, instead of `wakeup_samples` */
    uint64_t aux_size;            /* bytes of an AUX ring beside each ring, for a tracing PMU */
    uint64_t sigtrap_data;
    uint64_t stitch_memory; /* bytes for samples that wait for their chains; by default 16 MiB */
};

/* Since 0.2. Why some of a target's CPU time has no samples. */
enum perflet_unsampled_cause {
    PERFLET_UNSAMPLED_UNKNOWN,
    PERFLET_UNSAMPLED_KERNEL,      /* it was in the kernel, and only user space is sampled */
    PERFLET_UNSAMPLED_SHORT_TASKS, /* tasks ended before their next sample was due */
    PERFLET_UNSAMPLED_LOST,        /* samples were lost or dropped */
    PERFLET_UNSAMPLED_THROTTLED,   /* the kernel paused sampling */
    PERFLET_UNSAMPLED_EXITS,       /* parts of exits and context switches are outside the events */
    PERFLET_UNSAMPLED_UNFOLLOWED,  /* a program was setuid or unreadable; a notice names it */
};

struct perflet_sampler_totals {
    uint64_t samples;    /* delivered so far */
    uint64_t lost;       /* records that found their ring full */
    uint64_t throttles;  /* times that the kernel paused sampling because it cost too much */
    uint64_t ring_size;  /* bytes that each ring really has */
    uint64_t unanswered; /* samples that were delivered without their deferred chain */
    uint64_t dropped;    /* samples that the kernel or the hardware gave up for another reason */
    /*
     * Since 0.2. Nanoseconds that the target ran while it was measured, in user space and in the
     * kernel; for CPUs, all but their idle time. What events cannot follow is included only for a
     * target with a `command`, once that has been waited for.
     */
    uint64_t cpu_time;
    /*
     * The part of it that no sample so far stands for, judged by the first event that samples a
     * clock or cycles; without one, 0. About a period for each thread and CPU is normal.
     */
    uint64_t unsampled_time;
    uint64_t unsampled_cause; /* enum perflet_unsampled_cause: that of its largest part */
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

/* While the rings are paused the events go on, and their records count as lost. */
PERFLET_API int perflet_sampler_pause(struct perflet_sampler *sampler, bool paused);

/* For <perflet/control.h>. They belong to the sampler. */
PERFLET_API struct perflet_events *perflet_sampler_events(struct perflet_sampler *sampler);

/*
 * In a handler of SIGTRAP, given its siginfo_t: true, with the `sigtrap_data` of the sampler, if an
 * event sent the signal.
 */
PERFLET_API bool perflet_sigtrap_data(const void *siginfo, uint64_t *data);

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
