#include "profile/members.h"

#include <errno.h>

bool pfl_members_begin(struct pfl_members *members, const struct perf_event_attr *attr,
                       struct perflet_record *record)
{
    if (!(attr->sample_type & PERF_SAMPLE_READ) || !record->sample.read.id)
        return false;
    members->record = record;
    members->next = 0;
    members->by_thread = attr->inherit; /* each thread then reads its own count, under one id */
    return true;
}

int pfl_members_next(struct pfl_members *members, const struct pfl_demux *demux, uint64_t *period)
{
    struct perflet_record *record = members->record;
    const struct perflet_read *read = &record->sample.read;
    while (members->next < read->nr) {
        size_t at = members->next++ * read->stride;
        uint64_t key[2] = {read->id[at], members->by_thread ? record->tid : 0};
        size_t event = pfl_demux_find(demux, key[0]);
        if (event == SIZE_MAX && read->nr > 1)
            continue;
        int number = pfl_pool_add(&members->counters, key, sizeof key);
        if (number < 0 || ((size_t)number == members->last_counts.count &&
                           !pfl_vector_push(&members->last_counts, 0)))
            return -ENOMEM;

        /* A count falls only when a new thread has an old one's tid. */
        uint64_t *last = &members->last_counts.items[number];
        *period = read->value[at] - (read->value[at] < *last ? 0 : *last);
        *last = read->value[at];
        if (*period) {
            record->event = event == SIZE_MAX ? record->event : event;
            return 1;
        }
    }
    members->record = NULL;
    return 0;
}

void pfl_members_free(struct pfl_members *members)
{
    pfl_pool_free(&members->counters);
    pfl_vector_free(&members->last_counts);
}
