/*
 * Makes a profile from the rows of a store. It is given sums first, then the stacks that those
 * name, and then the frames of those; it passes over all others. Failures are -ENOMEM, or -EBADMSG
 * for rows that cannot be read.
 */
#ifndef PFL_STORE_LOADER_H
#define PFL_STORE_LOADER_H

#include "profile/builder.h"
#include "store/batch.h"
#include "store/selection.h"

struct pfl_loader;

/* The selection must outlive it. With no kept keys it keeps all labels. NULL without memory. */
struct pfl_loader *pfl_loader_open(const struct pfl_store_selection *selection,
                                   struct pfl_store_extent extent, uint32_t flags);
void pfl_loader_close(struct pfl_loader *loader);

/* The seconds that are summed into one step of time. Steps begin at multiples of it. */
uint32_t pfl_loader_step(const struct pfl_loader *loader);
struct pfl_notices *pfl_loader_notices(struct pfl_loader *loader);

/* Returns the number of a cell: an event with a set of labels, in the step that holds `time`. */
int pfl_loader_cell(struct pfl_loader *loader, struct pfl_cursor event, const char *set,
                    uint32_t time);
int pfl_loader_add(struct pfl_loader *loader, uint32_t cell, uint64_t stack,
                   struct pfl_tally tally);

/* Returns 1 if the sum of a cell's stacks has counted in place of them, or 0 if they are wanted. */
int pfl_loader_add_whole(struct pfl_loader *loader, uint32_t cell, struct pfl_tally tally);
int pfl_loader_add_total(struct pfl_loader *loader, struct pfl_cursor event, uint32_t time,
                         struct pfl_tally tally);

/* Does those for the rows of a batch that the selection wants. */
int pfl_loader_add_batch(struct pfl_loader *loader, const struct pfl_store_batch *batch);

/* Appends the ids of the stacks or frames that it lacks, as rows. */
void pfl_loader_put_wanted(const struct pfl_loader *loader, enum pfl_store_table table,
                           struct pfl_buffer *out);
int pfl_loader_define(struct pfl_loader *loader, enum pfl_store_table table,
                      struct pfl_cursor rows);

/* Hands the profile over. */
int pfl_loader_finish(struct pfl_loader *loader, struct perflet_profile **profile);

/* All of the above, for a batch that has all its stacks and frames. */
int pfl_store_batch_load(const struct pfl_store_batch *batch, struct perflet_profile **profile);

#endif
