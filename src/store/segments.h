/*
 * The files of a directory store. A segment is one exporter's batches of a span of time, one after
 * the other. It defines each stack and frame once, so it stands alone and can be deleted alone.
 */
#ifndef PFL_STORE_SEGMENTS_H
#define PFL_STORE_SEGMENTS_H

#include "base/file.h"

#include <perflet/base.h>

#include <inttypes.h>

/* The span, and the id of the first batch. */
#define PFL_SEGMENT_NAME "%010" PRIu32 "-%010" PRIu32 "-%016" PRIx64 ".batches"

struct pfl_store_segment {
    const char *path;
    uint32_t start, end; /* its batches begin from one up to the other */
};

/* Starts as all zeros. */
struct pfl_store_segments {
    PFL_VECTOR(struct pfl_store_segment) list; /* the oldest first */
    struct pfl_arena arena;
};

/* Needs freeing after a failure too. */
int pfl_store_segments_list(struct pfl_store_segments *segments, const char *directory,
                            struct perflet_error *error);
void pfl_store_segments_free(struct pfl_store_segments *segments);

/* Makes a directory and those above it, unless they are there, and checks that it can be written.
 */
int pfl_directory_make(const char *path, mode_t mode, struct perflet_error *error);

#endif
