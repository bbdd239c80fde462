#include "reading/profile.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/options.h"
#include "sink/profile.h"

enum {
    KNOWN_FLAGS = (PERFLET_PROFILE_CPUS << 1) - 1,
};

static int fill(struct pfl_file_source *source, struct pfl_profile_sink *sink,
                struct perflet_profile **profile, struct perflet_error *error)
{
    const struct perflet_reader *reader = source->reader;
    struct perflet_profile *unfinished = pfl_profile_sink_profile(sink);
    if (!sink->options.from && !sink->options.until)
        unfinished->cpu_time = source->totals.cpu_time;
    else
        unfinished->whole_cpu_time = source->totals.cpu_time;
    unfinished->is_by_perf = !reader->is_own;
    sink->is_from_file = sink->counter.may_start_threads = true;
    sink->repeats_losses = !reader->is_own;
    if (pfl_profile_set_paths(unfinished, reader->name, sink->options.root_directory,
                              sink->options.debug_directories) < 0 ||
        pfl_pipeline_add_sink(&source->pipeline, &sink->sink) < 0)
        return pfl_fail_memory(error);

    const struct perflet_record *record;
    int result;
    while ((result = pfl_file_source_step(source, &record, error)) > 0)
        ;
    if (result < 0)
        return result;
    if (source->totals.end)
        unfinished->wall_origin = source->totals.end * PFL_SECOND - unfinished->duration;
    pfl_notices_add_all(&unfinished->notices, &source->notices);
    pfl_notices_add_all(&unfinished->notices, &reader->notices);
    return pfl_profile_sink_finish(sink, profile) < 0 ? pfl_fail_memory(error) : 0;
}

int pfl_profile_read(struct pfl_file_source *source, struct perflet_reader *reader,
                     const struct perflet_profile_options *given, struct perflet_profile **profile,
                     struct perflet_error *error)
{
    struct perflet_profile_options options;
    int result = pfl_options_copy(&options, sizeof options, given, error);
    if (result < 0)
        return result;
    if (options.flags & ~(uint32_t)KNOWN_FLAGS)
        return pfl_fail(error, EINVAL, "the profile flags %#x are unknown", options.flags);

    source->names.skips_lines = options.flags & PERFLET_PROFILE_NO_LINES;
    source->names.skips_inlined = options.flags & PERFLET_PROFILE_NO_INLINE;
    if (pfl_file_source_init(source, reader, options.root_directory, options.debug_directories) < 0)
        return pfl_fail_memory(error);
    pfl_binaries_set_progress(&source->pipeline.tracker.binaries, options.progress,
                              options.context);
    struct pfl_profile_sink *sink =
        pfl_profile_sink_open(reader->events.items, reader->events.count, &options, &source->names);
    result = sink ? fill(source, sink, profile, error) : pfl_fail_memory(error);
    pfl_profile_sink_close(sink);
    return result;
}

int perflet_profile_open(const char *path, const struct perflet_profile_options *options,
                         struct perflet_profile **profile, struct perflet_error *error)
{
    struct perflet_reader *reader;
    *profile = NULL;
    int result = perflet_reader_open(path, &reader, error);
    if (result < 0)
        return result;
    struct pfl_file_source *source = calloc(1, sizeof *source);
    result =
        source ? pfl_profile_read(source, reader, options, profile, error) : pfl_fail_memory(error);
    if (source)
        pfl_file_source_free(source);
    free(source);
    perflet_reader_close(reader);
    return result;
}
