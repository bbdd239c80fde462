/* Names a profile again and again. It keeps the tables of the binaries that are still in use. */
#ifndef PFL_PROFILE_LIVE_NAMES_H
#define PFL_PROFILE_LIVE_NAMES_H

#include "profile/profile.h"

/* All zeros is an empty one. */
struct pfl_live_names {
    struct pfl_map by_binary; /* by its index */
};

/* Sets the frame of each location. Earlier frames may be gone. Returns 0 or -ENOMEM. */
int pfl_live_names_update(struct pfl_live_names *names, struct perflet_profile *profile);

/* Must come before a binary's image is closed or replaced. */
void pfl_live_names_drop(struct pfl_live_names *names, const struct pfl_binary *binary);

void pfl_live_names_free(struct pfl_live_names *names);

#endif
