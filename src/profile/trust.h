/* Counts what makes a profile less than exact, and says it. All zeros is a clean slate. */
#ifndef PFL_PROFILE_TRUST_H
#define PFL_PROFILE_TRUST_H

#include "base/notices.h"
#include "perfdata/status.h"

struct pfl_trust {
    uint64_t truncated[256]; /* samples, by the reason */
    uint64_t inferred[256];  /* and by the kind of inference, truncated or not */
    uint64_t lost, throttles;
    uint64_t dropped; /* samples, as told by LOST_SAMPLES records */
};

void pfl_trust_count(struct pfl_trust *trust, struct pfl_status status,
                     struct perflet_summary *summary);
void pfl_trust_explain(const struct pfl_trust *trust, struct pfl_notices *notices);

#endif
