/*
 * Reports on what samples hold besides their stacks: branches, data addresses, and the exact places
 * that a compiler wants to know. Since 0.2. Part of libperflet-profile.
 */
#ifndef PERFLET_ANALYSIS_H
#define PERFLET_ANALYSIS_H

#include <perflet/report.h>

/* docs/hardware.md describes each. */
enum perflet_analysis {
    PERFLET_ANALYSIS_BRANCHES,    /* the hottest branches, and the most mispredicted */
    PERFLET_ANALYSIS_MEMORY,      /* accesses by level, latency, data and cache line */
    PERFLET_ANALYSIS_LLVM_SAMPLE, /* a profile for clang's -fprofile-sample-use */
};

/*
 * Reads a recording, or the standard input for "-", and writes an analysis of it. Fails with
 * -ENODATA, before it writes, if the samples lack what that needs.
 *
 * Of `reading`, the directories and the range apply. Of `options`, the event, the limits, the width
 * and the filters apply, but `focus`, `ignore` and `keys` are refused. `notice` gets no profile.
 */
PERFLET_API int perflet_recording_analyze(const char *path, enum perflet_analysis analysis,
                                          const struct perflet_profile_options *reading,
                                          const struct perflet_report_options *options,
                                          FILE *stream, struct perflet_error *error);

#endif
