/* The notices on what makes samples less than exact: losses, inferences, cuts, missing symbols. */
#ifndef PFL_PROFILE_CAVEATS_H
#define PFL_PROFILE_CAVEATS_H

#include "profile/profile.h"

/* All zeros is none. */
struct pfl_caveats {
    uint64_t truncated[256]; /* samples, by the reason */
    uint64_t inferred[256];  /* and by the kind of inference, truncated or not */
    uint64_t losses[PFL_LOSS_KINDS];
};

/* What a record says was lost, with no time. The count is 0 for most records. */
struct pfl_loss pfl_loss_of(const struct perflet_record *record);

void pfl_caveats_explain(const struct pfl_caveats *caveats, struct pfl_notices *notices);

/* The weight of a stack in some view; 0 if it is not shown. */
typedef uint64_t pfl_stack_weigher(const void *context, size_t stack);

/*
 * Adds the notices for the stacks that have a weight, and for all losses. With NULL for `weigh`,
 * every sample counts the same. Returns 0 or -ENOMEM.
 */
int pfl_caveats_of_profile(const struct perflet_profile *profile, pfl_stack_weigher *weigh,
                           const void *context, struct pfl_notices *notices);

#endif
