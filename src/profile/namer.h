/*
 * Looks up the names of a profile's locations on several threads. Binaries share nothing, so each
 * is a job. The tables of the first few are read while the recording still is; those of the others
 * are let go as soon as they are done. Failures are -ENOMEM.
 */
#ifndef PFL_PROFILE_NAMER_H
#define PFL_PROFILE_NAMER_H

#include "profile/profile.h"
#include "symbol/resolver.h"

#include <pthread.h>
#include <semaphore.h>

enum {
    PFL_MOST_EARLY_JOBS = 12,
};

struct pfl_naming_job {
    struct pfl_names *names;
    PFL_VECTOR(uint64_t) offsets;
    bool was_offered;     /* to the early thread */
    pthread_mutex_t lock; /* of what follows */
    struct pfl_resolver_options options;
    bool is_begun;
    struct pfl_resolver *resolver;
    struct pfl_notices notices;
    int result;
};

struct pfl_namer {
    PFL_VECTOR(struct pfl_naming_job *) jobs; /* by the index of the binary, with gaps of NULL */
    size_t locations_seen;
    size_t next_job; /* taken atomically */

    struct pfl_naming_job *early[PFL_MOST_EARLY_JOBS + 1]; /* ends with NULL */
    size_t early_count;
    sem_t offers;
    pthread_t early_thread;
};

/* Takes note of the new locations, and begins on the binaries that have several. */
int pfl_namer_look_ahead(struct perflet_profile *profile);

/* Adds the frames of every location to the profile's names, and the jobs' notices to its own. */
int pfl_namer_finish(struct perflet_profile *profile);
void pfl_namer_free(struct perflet_profile *profile);

#endif
