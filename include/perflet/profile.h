/* A recording, summed up into its distinct named stacks. Part of libperflet-profile. */
#ifndef PERFLET_PROFILE_H
#define PERFLET_PROFILE_H

#include <perflet/event.h>
#include <perflet/symbolizer.h>

/* Why a stack does not reach its root. Recordings hold these numbers. */
enum perflet_truncation {
    PERFLET_TRUNCATION_NONE = 0,
    PERFLET_TRUNCATION_NOT_RECORDED = 1,
    PERFLET_TRUNCATION_NO_UNWIND_TABLE = 2,
    PERFLET_TRUNCATION_BAD_UNWIND_TABLE = 3,
    PERFLET_TRUNCATION_NO_BINARY = 4,
    PERFLET_TRUNCATION_UNKNOWN_CODE = 5,
    PERFLET_TRUNCATION_STACK_GONE = 6,
    PERFLET_TRUNCATION_STACK_DENIED = 7,
    PERFLET_TRUNCATION_STACK_CHANGED = 8,
    PERFLET_TRUNCATION_TOO_DEEP = 9,
    PERFLET_TRUNCATION_NO_FRAME_POINTER = 10,
    PERFLET_TRUNCATION_ARCHITECTURE = 11,
    PERFLET_TRUNCATION_INFERRED = 12,    /* cut by PERFLET_PROFILE_EXACT */
    PERFLET_TRUNCATION_UNANSWERED = 13,  /* a deferred chain never came */
    PERFLET_TRUNCATION_WAIT_UNSEEN = 14, /* a wait ended before its stack could be read */
    /* Since 0.2. */
    PERFLET_TRUNCATION_RECORDS_LOST = 15, /* of a wait; part of its time may have been no wait */
    PERFLET_TRUNCATION_SKID = 16,         /* a precise address does not fit the later stack */
    PERFLET_TRUNCATION_RUNTIME = 17,      /* a language runtime's frame could not be followed */
};

/* The event whose samples are time off the CPU: each is the `period` nanoseconds up to its time. */
#define PERFLET_OFF_CPU_EVENT "off-cpu"

/*
 * Since 0.2. The event that has the same waits under the thread and the stack that ended them.
 * Those that a timer, a device or a thread outside the target ended are left out.
 */
#define PERFLET_WAKER_EVENT "waker"

/*
 * Since 0.2. The events of the heap, whose periods are bytes. A recording has the first two, and
 * `addr` is the number that pairs a free with its allocation. A profile has "live" in place of
 * "free": what was allocated in its range of time, and not freed by the end of the range.
 */
#define PERFLET_ALLOC_EVENT "alloc"
#define PERFLET_FREE_EVENT "free"
#define PERFLET_LIVE_EVENT "live"

/* Why a thread was off the CPU. Recordings hold these numbers. */
enum perflet_wait {
    PERFLET_WAIT_NONE = 0,
    PERFLET_WAIT_BLOCKED = 1,   /* asleep, or waiting for a lock or for input */
    PERFLET_WAIT_PREEMPTED = 2, /* able to run, but without a CPU */
};

/*
 * The samples of one thread that have one stack. It is truncated if `truncation` is set, else
 * inferred if `exact_count` is less than `frame_count`, else exact.
 */
struct perflet_stack {
    size_t event; /* the index for perflet_profile_summary() */
    uint32_t pid, tid;
    const char *comm;
    uint64_t samples;
    uint64_t period;                           /* the sum of the samples' periods */
    const struct perflet_frame *const *frames; /* innermost first, inlined ones included */
    size_t frame_count;
    size_t exact_count; /* the frames after these are inferred */
    enum perflet_truncation truncation;
    enum perflet_wait wait;
    /* Since 0.2. The process's words, with spaces between them; or NULL. */
    const char *command_line;
};

/* The totals of one event. */
struct perflet_summary {
    const struct perflet_event *event;
    uint64_t samples, period;
    uint64_t exact, inferred, truncated; /* these add up to `samples` */
    uint64_t lost;                       /* records of any event that found their ring full */
    /* Since 0.2. */
    uint64_t dropped;   /* samples of any event that were given up for another reason */
    uint64_t throttles; /* times that the kernel paused sampling */
    uint64_t unsampled; /* nanoseconds of the target's CPU time that no sample stands for */
    uint64_t start;     /* of the profile, on the recording's clock */
    uint64_t duration;  /* in nanoseconds */
};

enum perflet_profile_flag {
    /* Leave out inlined frames. */
    PERFLET_PROFILE_NO_INLINE = 1 << 0,
    /* Cut off inferred frames, which makes their stacks truncated. Summaries do not change. */
    PERFLET_PROFILE_EXACT = 1 << 1,
    /* Keep the time of each sample, in about eight bytes, for the reports that have a timeline. */
    PERFLET_PROFILE_TIMES = 1 << 2,
    /* Save the time of looking up files and lines. Those that the file holds are still given. */
    PERFLET_PROFILE_NO_LINES = 1 << 3,
    /* Since 0.2. Tell stacks apart by the CPU that they were sampled on. */
    PERFLET_PROFILE_CPUS = 1 << 4,
};

struct perflet_profile_options {
    size_t size;
    uint32_t flags;                /* enum perflet_profile_flag */
    const char *debug_directories; /* as for a symbolizer; for the names that the file lacks */
    const char *root_directory;    /* holds the recorded machine's files, if it is not this one */
    /*
     * Only what happened between these, in nanoseconds since the recording began. A value that is
     * at least the recording's first timestamp is taken as a timestamp.
     */
    uint64_t from, until;
    /*
     * Is told now and then, in a few words, how far the reading has come. While a debuginfod server
     * is asked, that may be from another thread.
     */
    void (*progress)(const char *text, void *context);
    void *context;
    /* Since 0.2. Waits of fewer nanoseconds are left out. */
    uint64_t shortest_wait;
};

struct perflet_profile;

/* Reads a perf.data file, or standard input for "-". */
PERFLET_API int perflet_profile_open(const char *path,
                                     const struct perflet_profile_options *options,
                                     struct perflet_profile **profile, struct perflet_error *error);
PERFLET_API void perflet_profile_close(struct perflet_profile *profile);

/*
 * Since 0.2. Makes one profile of several, which stay the caller's and may be closed. Events are
 * matched by name. It has the times of samples if all of them have. The caller closes the result.
 */
PERFLET_API int perflet_profile_merge(struct perflet_profile *const *profiles, size_t count,
                                      struct perflet_profile **merged, struct perflet_error *error);

/*
 * Since 0.2. Looks up the names that a recording lacks, and stores them in it. The file is replaced
 * in one step, so it is whole at every moment. Of the options, the flags and the range must be
 * zero. Unless `profile` is NULL it receives what the file now holds, for the caller to close.
 */
PERFLET_API int perflet_recording_name(const char *path,
                                       const struct perflet_profile_options *options,
                                       struct perflet_profile **profile,
                                       struct perflet_error *error);

/*
 * The stack at `index`, or NULL past the last. It lasts until the next call; the frames that it
 * points to live as long as the profile.
 */
PERFLET_API const struct perflet_stack *perflet_profile_stack(struct perflet_profile *profile,
                                                              size_t index);

/* The summary or the notice at `index`, or NULL past the last. They live as long as the profile. */
PERFLET_API const struct perflet_summary *
perflet_profile_summary(const struct perflet_profile *profile, size_t index);
PERFLET_API const char *perflet_profile_notice(const struct perflet_profile *profile, size_t index);

#endif
