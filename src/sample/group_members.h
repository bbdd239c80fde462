/*
 * A sample with the counts of a group stands for a sample of each member, whose period is what that
 * has counted since the last one. Any other sample stands for itself.
 */
#ifndef PFL_SAMPLE_GROUP_MEMBERS_H
#define PFL_SAMPLE_GROUP_MEMBERS_H

#include "sample/sample.h"

/* Starts as all zeros but for the first two. */
struct pfl_members {
    const struct perflet_event *events;
    size_t event_count;

    struct pfl_map by_id;             /* to the event's index + 1 */
    struct pfl_pool counters;         /* an id, and perhaps a thread */
    PFL_VECTOR(uint64_t) last_counts; /* one for each of those */
};

struct pfl_member {
    size_t next; /* starts as 0 */
    size_t event;
    uint64_t period;
};

int pfl_members_next_of_group(struct pfl_members *members, const struct pfl_sample *sample,
                              struct pfl_member *member);

/* Moves `member` on to the next one that has counted. Returns 1, 0 after the last, or -ENOMEM. */
static inline int pfl_members_next(struct pfl_members *members, const struct pfl_sample *sample,
                                   struct pfl_member *member)
{
    const struct perflet_record *record = sample->record;
    if (PFL_UNLIKELY(members->events[record->event].attr->sample_type & PERF_SAMPLE_READ) &&
        record->sample.read.id)
        return pfl_members_next_of_group(members, sample, member);
    member->event = record->event;
    member->period = sample->period;
    return member->next++ == 0;
}

void pfl_members_free(struct pfl_members *members);

#endif
