/* The samples of a recording, one by one and with named stacks. Part of libperflet-profile. */
#ifndef PERFLET_SAMPLES_H
#define PERFLET_SAMPLES_H

#include <perflet/profile.h>
#include <perflet/reader.h>

/*
 * An address in some code, as perf would show it. Equal places are one object, which lives as long
 * as the samples are open.
 */
struct perflet_place {
    size_t index;       /* counts the places from 0, for tables of the caller's */
    const char *binary; /* a path, a name in brackets such as "[kernel.kallsyms]", or "[unknown]" */
    uint64_t offset;    /* in the binary's file; the address itself where there is no file */
    /* The innermost function, for a return address that of the call; NULL with _NO_NAMES. */
    const struct perflet_frame *frame;
    uint64_t function_offset; /* from the start of the outermost function, if that has a name */
};

struct perflet_named_sample {
    /* With a group's counts, it comes once for each member that has counted, as its `event`. */
    const struct perflet_record *record;
    const char *comm;
    uint64_t period;

    /*
     * Innermost first; empty if the event has no call chains. A chain of frame pointers is given as
     * it was recorded, also beyond what a report would trust. In a stack that was unwound from its
     * copy, a caller's place is its call's last byte instead of the return address.
     */
    const struct perflet_place *const *stack;
    size_t depth;
    enum perflet_truncation truncation;
    /*
     * Since 0.2. The places after this many are inferred. So are the user's callers in another
     * recorder's chain of frame pointers, which is not checked here.
     */
    size_t exact_depth;
    enum perflet_wait wait; /* for PERFLET_OFF_CPU_EVENT */
    uint64_t lost;          /* records that were lost or dropped since the sample before */
};

enum perflet_samples_flag {
    PERFLET_SAMPLES_NO_NAMES = 1 << 0,  /* read no symbols */
    PERFLET_SAMPLES_NO_STACKS = 1 << 1, /* unwind nothing, and leave every `stack` empty */
    /* Since 0.2. Also give the records that are no samples, with only `record` and `comm`. */
    PERFLET_SAMPLES_ALL_RECORDS = 1 << 2,
};

struct perflet_samples_options {
    size_t size;
    uint32_t flags;                /* enum perflet_samples_flag */
    const char *debug_directories; /* these two as for a profile */
    const char *root_directory;
};

struct perflet_samples;

/*
 * Takes the records of a reader from which none were read yet. That stays the caller's, and must
 * stay open as long.
 */
PERFLET_API int perflet_samples_open(struct perflet_reader *reader,
                                     const struct perflet_samples_options *options,
                                     struct perflet_samples **samples, struct perflet_error *error);
PERFLET_API void perflet_samples_close(struct perflet_samples *samples);

/* Returns 1 and the next sample, valid until the next call, or 0 at the end. */
PERFLET_API int perflet_samples_next(struct perflet_samples *samples,
                                     const struct perflet_named_sample **sample,
                                     struct perflet_error *error);

/* Stores the place of an address of the last sample, such as its `ip` or the end of a branch. */
PERFLET_API int perflet_samples_locate(struct perflet_samples *samples, uint64_t address,
                                       const struct perflet_place **place,
                                       struct perflet_error *error);

/* The notice at `index`, or NULL past the last. They live as long as the samples. */
PERFLET_API const char *perflet_samples_notice(const struct perflet_samples *samples, size_t index);

#endif
