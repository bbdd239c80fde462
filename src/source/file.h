/* A recording as the source of a pipeline, with the names that it stores. */
#ifndef PFL_SOURCE_FILE_H
#define PFL_SOURCE_FILE_H

#include "codec/stitch.h"
#include "names/cache.h"
#include "perfdata/reader.h"
#include "perfdata/totals.h"
#include "pipeline/pipeline.h"

/* Starts as all zeros, must not move, and needs freeing after a failure too. It is large. */
struct pfl_file_source {
    struct perflet_reader *reader; /* stays the caller's */
    struct pfl_stitcher *stitcher; /* NULL unless an event defers its chains */
    struct pfl_totals totals;
    struct pfl_notices notices;
    struct pfl_name_cache names;
    struct pfl_pipeline pipeline;
};

/* `root` and `debug_directories` are as in a profile's options. Returns 0 or -ENOMEM. */
int pfl_file_source_init(struct pfl_file_source *source, struct perflet_reader *reader,
                         const char *root, const char *debug_directories);

/* The sinks must have let go of the binaries. */
void pfl_file_source_free(struct pfl_file_source *source);

/*
 * Sends the next record through the pipeline, a deferred sample once its chain is complete. Returns
 * 1 and that record, or 0 at the end.
 */
int pfl_file_source_step(struct pfl_file_source *source, const struct perflet_record **record,
                         struct perflet_error *error);

#endif
