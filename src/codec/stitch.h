/*
 * Joins samples with the user's part of their call chains, which the kernel writes later, once for
 * all samples of one stay in the kernel, and perhaps into another CPU's ring.
 */
#ifndef PFL_CODEC_STITCH_H
#define PFL_CODEC_STITCH_H

#include "base/abi.h"
#include "base/list.h"
#include "codec/demux.h"

struct pfl_stitcher {
    struct pfl_demux *demux;
    size_t most_bytes, bytes;
    size_t most_frames;
    struct pfl_map threads; /* by tid, while anything is held for one */
    struct pfl_list by_age; /* waiting samples, and each thread's last chain */
    struct pfl_list ready;
    struct pfl_held *given;
    uint64_t entries[2 * PFL_RECORD_LARGEST / 8];
};

/* `most_frames` caps a joined chain, since the kernel's own cap misses the deferred part. */
void pfl_stitcher_init(struct pfl_stitcher *stitcher, struct pfl_demux *demux, size_t most_bytes,
                       size_t most_frames);
void pfl_stitcher_free(struct pfl_stitcher *stitcher);

/*
 * Looks at the stream's next record, once no sample is ready. Returns 1 if it keeps the record,
 * 0 if that is for the caller to pass on, or -ENOMEM.
 */
int pfl_stitcher_add(struct pfl_stitcher *stitcher, const struct perflet_record *record);

/* Makes all waiting samples ready, as unanswered. Returns whether there were any. */
bool pfl_stitcher_flush(struct pfl_stitcher *stitcher);

/* Returns 1 and a ready sample, which lasts until the next call or decode, or 0. */
int pfl_stitcher_next(struct pfl_stitcher *stitcher, struct perflet_record **record,
                      struct perflet_error *error);

#endif
