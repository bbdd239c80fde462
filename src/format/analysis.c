/* <perflet/analysis.h>: from options to a walk over the samples, and on to a writer. */
#include <perflet/analysis.h>

#include "base/error.h"
#include "base/options.h"
#include "format/analyses.h"

static int (*const writers[])(struct pfl_sample_walk *walk, FILE *stream) = {
    [PERFLET_ANALYSIS_BRANCHES] = pfl_write_branches,
    [PERFLET_ANALYSIS_MEMORY] = pfl_write_memory,
    [PERFLET_ANALYSIS_LLVM_SAMPLE] = pfl_write_llvm_sample,
};

static void tell_notices(struct pfl_sample_walk *walk)
{
    pfl_notices_add_all(&walk->notices, &walk->reader->notices);
    pfl_notices_add_all(&walk->notices, &walk->samples->source.notices);
    for (size_t i = 0; walk->options.notice && pfl_notices_get(&walk->notices, i); i++)
        walk->options.notice(NULL, pfl_notices_get(&walk->notices, i), walk->options.context);
}

int perflet_recording_analyze(const char *path, enum perflet_analysis analysis,
                              const struct perflet_profile_options *reading,
                              const struct perflet_report_options *options, FILE *stream,
                              struct perflet_error *error)
{
    struct pfl_sample_walk walk = {.error = error};
    if ((size_t)analysis >= PFL_COUNT(writers) || !stream)
        return pfl_fail(error, EINVAL, "the analysis is unknown, or has no stream to go to");
    int result = pfl_options_copy(&walk.reading, sizeof walk.reading, reading, error);
    if (result == 0)
        result = pfl_options_copy(&walk.options, sizeof walk.options, options, error);
    if (result == 0)
        result = pfl_sample_walk_open(&walk, path);
    if (result == 0) {
        result = writers[analysis](&walk, stream);
        tell_notices(&walk);
    }
    pfl_sample_walk_free(&walk);
    if (result == 0 && (fflush(stream) != 0 || ferror(stream)))
        return pfl_fail_errno(error, "cannot write the report");
    return result == -ENOMEM ? pfl_fail_memory(error) : result;
}
