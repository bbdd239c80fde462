/* Makes a new profile from the samples of others. */
#ifndef PFL_PROFILE_MERGE_H
#define PFL_PROFILE_MERGE_H

#include "profile/profile.h"

/*
 * With a `since` on the recording's clock, the profiles must have times, and earlier samples are
 * left out. So must they for PERFLET_PROFILE_TIMES among the `flags`. Returns 0 or -ENOMEM.
 */
int pfl_profile_merge(struct perflet_profile *const *profiles, size_t count, uint32_t flags,
                      uint64_t since, struct perflet_profile **merged);

#endif
