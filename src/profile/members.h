/*
 * A sample with the counts of a group stands for a sample of each member, whose period is what that
 * has counted since the last one. All zeros is the state before the first.
 */
#ifndef PFL_PROFILE_MEMBERS_H
#define PFL_PROFILE_MEMBERS_H

#include "base/pool.h"
#include "codec/demux.h"

struct pfl_members {
    struct perflet_record *record; /* NULL once its members are used up */
    size_t next;
    bool by_thread;
    struct pfl_pool counters;         /* an id, and perhaps a thread */
    PFL_VECTOR(uint64_t) last_counts; /* one for each of those */
};

/* Starts on a sample. False if it has no counts that can be told apart. */
bool pfl_members_begin(struct pfl_members *members, const struct perf_event_attr *attr,
                       struct perflet_record *record);

/* Makes the sample that of its next member and returns 1; or 0 after the last, or -ENOMEM. */
int pfl_members_next(struct pfl_members *members, const struct pfl_demux *demux, uint64_t *period);
void pfl_members_free(struct pfl_members *members);

#endif
