/* A batch: the samples of one interval with their stacks and frames, and its form in a file. */
#ifndef PFL_STORE_BATCH_H
#define PFL_STORE_BATCH_H

#include "profile/profile.h"
#include "store/rows.h"

/* All zeros is an empty one. */
struct pfl_store_batch {
    uint64_t id;             /* random */
    uint32_t time, duration; /* seconds; the first since 1970 */
    struct pfl_buffer tables[PFL_STORE_TABLES];
};

void pfl_store_batch_free(struct pfl_store_batch *batch);

static inline struct pfl_cursor pfl_store_batch_rows(const struct pfl_store_batch *batch,
                                                     enum pfl_store_table table)
{
    return pfl_cursor_over(batch->tables[table].bytes, batch->tables[table].size);
}

/* Appends the batch. Returns 0 or -ENOMEM. */
int pfl_store_batch_pack(const struct pfl_store_batch *batch, struct pfl_buffer *out);

/*
 * Reads the next header into the batch, and gives its packed tables. Returns 0; -EBADMSG for
 * damage, after moving on to what may be the next batch; or -EPROTO for a later version.
 */
int pfl_store_batch_next(struct pfl_cursor *in, struct pfl_store_batch *batch,
                         struct pfl_cursor *packed);

/* Fills the empty tables with those, and checks each row. Returns 0, -EBADMSG or -ENOMEM. */
int pfl_store_batch_unpack(struct pfl_store_batch *batch, struct pfl_cursor packed);

/* The samples that are lost with the batch, among them those that it counts as discarded. */
struct pfl_tally pfl_store_batch_weigh(const struct pfl_store_batch *batch);

#endif
