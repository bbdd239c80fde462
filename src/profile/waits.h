/* Questions about the waits of a profile. */
#ifndef PFL_PROFILE_WAITS_H
#define PFL_PROFILE_WAITS_H

#include "derived/wakers.h"
#include "profile/profile.h"

/* For the event of a profile's summary. */
static inline bool pfl_is_waker(const struct perflet_event *event)
{
    return ((const struct pfl_profile_event *)event)->derived == &pfl_waker_event;
}

/* Whether a stack is of a wait or of a waker. */
static inline bool pfl_profile_is_span(const struct perflet_profile *profile, size_t stack)
{
    return pfl_is_off_cpu(profile->summaries.items[pfl_profile_key(profile, stack)->event].event);
}

/* A wait that has several samples counts once. */
static inline uint64_t pfl_profile_wait_count(const struct perflet_profile *profile, size_t stack)
{
    return profile->tallies.items[stack].samples -
           (stack < profile->waits.count ? profile->waits.items[stack].sequels : 0);
}

#endif
