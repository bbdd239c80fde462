/*
 * Keeps the samples of an event to a steady rate, by turns of sampling and resting. Each sample is
 * paid for with some time, of which a little can be saved up for a burst.
 */
#ifndef PFL_DERIVED_RATION_H
#define PFL_DERIVED_RATION_H

#include "base/clock.h"
#include "base/macros.h"

#include <stdbool.h>

#define PFL_RATION_PRICE (PFL_SECOND / 5000)
#define PFL_RATION_MOST_SAVED PFL_SECOND
#define PFL_RATION_TURN (40 * PFL_MILLISECOND) /* that a rest saves up */

/* Starts as all zeros. */
struct pfl_ration {
    uint64_t paid_until;
    bool rests;
};

static inline void pfl_ration_pay(struct pfl_ration *ration, uint64_t time)
{
    uint64_t earliest = time - PFL_MIN(time, PFL_RATION_MOST_SAVED);
    ration->paid_until = PFL_MAX(ration->paid_until, earliest) + PFL_RATION_PRICE;
}

/* Decides whether it `rests` from now on. */
static inline void pfl_ration_decide(struct pfl_ration *ration, uint64_t now)
{
    ration->rests = ration->paid_until + (ration->rests ? PFL_RATION_TURN : 0) > now;
}

#endif
