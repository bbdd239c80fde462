/* Turns a profile into a batch. */
#ifndef PFL_STORE_BATCH_MAKER_H
#define PFL_STORE_BATCH_MAKER_H

#include "store/batch.h"

/* Fills an empty batch, but for its id. Each row gets the set `labels`. Returns 0 or -ENOMEM. */
int pfl_store_batch_make(struct pfl_store_batch *batch, const struct perflet_profile *profile,
                         const char *labels);

/* Adds a total, unless it is zero. */
void pfl_store_batch_add_total(struct pfl_store_batch *batch, enum pfl_batch_total total,
                               const char *labels, struct pfl_tally tally);

#endif
