/*
 * Records whole stacks into a perf.data file, unwinding on a thread of its own while the target
 * runs. Part of libperflet-profile.
 *
 *     perflet_command_open(argv, &options.command, &error);
 *     perflet_recorder_open(&options, &recorder, &error);
 *     perflet_recorder_start(recorder, &error);
 *     perflet_command_wait(options.command, -1, &status, &error);
 *     perflet_recorder_finish(recorder, &profile, &error);
 *
 * Without a command, and with NULL for the options, it profiles what the calling thread does
 * between the start and the finish.
 */
#ifndef PERFLET_RECORDER_H
#define PERFLET_RECORDER_H

#include <perflet/command.h>
#include <perflet/samples.h>

enum perflet_call_graph {
    PERFLET_CALL_GRAPH_AUTO,  /* DWARF with the help of FP; only FP on other architectures */
    PERFLET_CALL_GRAPH_DWARF, /* unwind tables; works without frame pointers */
    PERFLET_CALL_GRAPH_FP,    /* the kernel's walk along frame pointers */
    PERFLET_CALL_GRAPH_NONE,
    /* Like FP, but walked once on each way out of the kernel. FP before Linux 6.19. */
    PERFLET_CALL_GRAPH_DEFERRED,
    /* Since 0.2. The calls that an Intel processor keeps: at most 32. */
    PERFLET_CALL_GRAPH_LBR,
};

enum perflet_recorder_flag {
    /* Add PERFLET_OFF_CPU_EVENT: where threads wait. The default event is then cpu-clock. */
    PERFLET_RECORDER_OFF_CPU = 1 << 0,
    /* Store registers and stack contents, compressed, to be unwound when the file is read. */
    PERFLET_RECORDER_KEEP_STACKS = 1 << 1,
    /* Compress the records with zstd, as perf record -z does. */
    PERFLET_RECORDER_COMPRESS = 1 << 2,
    /* Keep no file, but give the samples out while recording: see perflet_recorder_next(). */
    PERFLET_RECORDER_LIVE = 1 << 3,
    /* Since 0.2. Store a SWITCH record whenever a thread leaves a CPU or returns to it. */
    PERFLET_RECORDER_SWITCHES = 1 << 4,
    /* Keep no samples until perflet_recorder_resume(). */
    PERFLET_RECORDER_PAUSED = 1 << 5,
    /* Do not store the command lines of the sampled processes. */
    PERFLET_RECORDER_NO_COMMAND_LINES = 1 << 6,
    /* Do not read the functions of Python, Java and JavaScript from their processes. */
    PERFLET_RECORDER_NATIVE_FRAMES = 1 << 7,
    /* With _OFF_CPU, add PERFLET_WAKER_EVENT too; or a notice, if the kernel may not be traced. */
    PERFLET_RECORDER_WAKERS = 1 << 8,
    /*
     * Add PERFLET_ALLOC_EVENT and PERFLET_FREE_EVENT, by preloading a library into the `command`.
     * Nothing else is sampled unless `events`, `frequency` or `period` is given.
     */
    PERFLET_RECORDER_HEAP = 1 << 9,
    /* For a live recorder: give samples the labels exe, build_id, unit and container. */
    PERFLET_RECORDER_LABELS = 1 << 10,
};

struct perflet_recorder_options {
    size_t size;
    struct perflet_command *command; /* not yet started; stays the caller's. May be NULL. */
    /*
     * An earlier file there becomes PATH.old once the recording starts. NULL keeps no file. "-" is
     * the standard output, in perf's pipe format, which has no place for names and command lines.
     */
    const char *path;
    const char *events; /* these four as for a sampler */
    uint64_t frequency, period;
    uint64_t ring_size;
    enum perflet_call_graph call_graph;
    uint32_t stack_size;           /* bytes that the kernel copies for DWARF; by default its most */
    const char *debug_directories; /* as for a symbolizer */
    char *const *command_line;     /* NULL-terminated words to store in the file */
    const struct perflet_target *target; /* by default the command, or else the calling thread */
    const struct perflet_event_options *event_options;
    uint64_t user_registers, interrupt_registers; /* masks of those to keep in each sample */
    uint64_t flags;                               /* enum perflet_recorder_flag */
    uint64_t threads; /* that unwind, at most 32; by default one, and more while that is busy */

    /* Since 0.2. */
    uint64_t fields;        /* further PERF_SAMPLE_* bits for each sample */
    uint64_t heap_interval; /* bytes allocated for each sample, on average; by default 512 KiB */
    uint64_t branches;      /* PERF_SAMPLE_BRANCH_* bits, for branch records in each sample */

    /*
     * Any of the next four makes several files; see perflet_recorder_save(). Times are nanoseconds.
     * With the first, only that much is kept, in memory, and the end of the recording goes to
     * `path`.
     */
    uint64_t keep_time;
    uint64_t switch_time;  /* save a file this often; UINT64_MAX: only on request */
    uint64_t switch_size;  /* or after this many bytes of records */
    uint64_t trigger_wait; /* or after a wait this long; needs `keep_time` and _OFF_CPU */
    /*
     * Is told of each such file once it is whole: from any thread, but one call at a time. The
     * strings last for that call, and `reason` may be NULL.
     */
    void (*saved)(const char *path, const char *reason, void *context);
    void *context;
};

struct perflet_recorder;

/* Opens the events and checks that the file can be written. Nothing is replaced yet. */
PERFLET_API int perflet_recorder_open(const struct perflet_recorder_options *options,
                                      struct perflet_recorder **recorder,
                                      struct perflet_error *error);

/* A recording that was started but not finished stays readable, without stored names. */
PERFLET_API void perflet_recorder_close(struct perflet_recorder *recorder);

/* Starts the recording, and the command if there is one. */
PERFLET_API int perflet_recorder_start(struct perflet_recorder *recorder,
                                       struct perflet_error *error);

/* Since 0.2. Ends the pause of PERFLET_RECORDER_PAUSED. */
PERFLET_API void perflet_recorder_resume(struct perflet_recorder *recorder);

/*
 * Since 0.2. Makes a recorder of several files save one that ends now, as PATH.TIMESTAMP. It holds
 * the last `keep_time`, or else all since the previous file. This returns at once, and is safe in a
 * signal handler. Other recorders ignore it.
 */
PERFLET_API void perflet_recorder_save(struct perflet_recorder *recorder);

/* Since 0.2. For <perflet/control.h>, between opening and starting. They belong to the recorder. */
PERFLET_API struct perflet_events *perflet_recorder_events(struct perflet_recorder *recorder);

/*
 * A descriptor that polls readable if recording has stopped by itself, as on a full disk.
 * perflet_recorder_finish() then tells why. It belongs to the recorder.
 */
PERFLET_API int perflet_recorder_fd(const struct perflet_recorder *recorder);

/*
 * Stops sampling, completes the file and stores the names in it. Unless `profile` is NULL it
 * receives what was recorded, for the caller to close; or NULL from a live recorder. Of several
 * files, it is the last.
 */
PERFLET_API int perflet_recorder_finish(struct perflet_recorder *recorder,
                                        struct perflet_profile **profile,
                                        struct perflet_error *error);

/*
 * A live recorder is read in one of three ways: sample by sample, in cuts, or in snapshots. The
 * first call decides, and the other two then fail. Samples can be read about 0.2 s after they were
 * taken, and the last ones after perflet_recorder_finish(). Names are looked up in the calling
 * thread. Samples that pile up beyond 256 MiB are dropped, and counted.
 *
 * Since 0.2. This returns 1 and the next sample in order of time; 0 at the end of a finished
 * recording; or -EAGAIN after `timeout_ms` (-1: no limit) or a signal. The sample and all that it
 * points to last until the next call.
 */
PERFLET_API int perflet_recorder_next(struct perflet_recorder *recorder, int timeout_ms,
                                      const struct perflet_named_sample **sample,
                                      struct perflet_error *error);

/*
 * Since 0.2. The samples since the previous cut, as a profile for the caller to close. Each sample
 * is in exactly one cut, and so is unsampled time, though that may come a second or more late.
 * `flags` are those of a profile, except for PERFLET_PROFILE_NO_LINES.
 */
PERFLET_API int perflet_recorder_cut(struct perflet_recorder *recorder, uint32_t flags,
                                     struct perflet_profile **profile, struct perflet_error *error);

/*
 * The last `window` nanoseconds that can be read. Older samples are forgotten, so regular calls
 * keep its memory steady. `flags` are PERFLET_PROFILE_NO_INLINE, _EXACT and _CPUS. The profile is
 * the recorder's, until the next call.
 */
PERFLET_API int perflet_recorder_snapshot(struct perflet_recorder *recorder, uint64_t window,
                                          uint32_t flags, struct perflet_profile **profile,
                                          struct perflet_error *error);

/*
 * Since 0.2. The event at `index`, as samples number them, or NULL past the last. It lives as long
 * as the recorder.
 */
PERFLET_API const struct perflet_event *
perflet_recorder_event(const struct perflet_recorder *recorder, size_t index);

/* The notice at `index`, or NULL past the last. It lives as long as the recorder. */
PERFLET_API const char *perflet_recorder_notice(const struct perflet_recorder *recorder,
                                                size_t index);

#endif
