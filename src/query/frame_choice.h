/* Which frames a report shows, where stacks have both a language's and native ones. */
#ifndef PFL_QUERY_FRAME_CHOICE_H
#define PFL_QUERY_FRAME_CHOICE_H

#include "profile/profile.h"

#include <perflet/report.h>

/*
 * Makes `shown` a copy of a profile in which stacks lack the hidden frames. Its stacks keep their
 * indexes, and it borrows all but its nodes and keys. Returns 1, 0 if nothing is to be hidden, or
 * -ENOMEM. `shown` starts as all zeros.
 */
int pfl_frame_choice_apply(const struct perflet_profile *profile, enum perflet_frame_choice choice,
                           struct perflet_profile *shown);
void pfl_frame_choice_free(struct perflet_profile *shown);

#endif
