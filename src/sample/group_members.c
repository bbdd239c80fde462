#include "sample/group_members.h"

#include <errno.h>

static bool index_ids(struct pfl_members *members)
{
    for (size_t i = 0; i < members->event_count; i++)
        for (size_t at = 0; at < members->events[i].id_count; at++)
            if (!pfl_map_set(&members->by_id, members->events[i].ids[at], i + 1))
                return false;
    return true;
}

int pfl_members_next_of_group(struct pfl_members *members, const struct pfl_sample *sample,
                              struct pfl_member *member)
{
    const struct perflet_record *record = sample->record;
    const struct perflet_read *read = &record->sample.read;
    /* With inheritance each thread reads its own count, under one id. */
    bool by_thread = members->events[record->event].attr->inherit;
    if (!members->by_id.count && !index_ids(members))
        return -ENOMEM;

    while (member->next < read->nr) {
        size_t at = member->next++ * read->stride;
        uint64_t key[2] = {read->id[at], by_thread ? record->tid : 0};
        size_t event = (size_t)pfl_map_get(&members->by_id, key[0]);
        if (!event && read->nr > 1)
            continue;
        int number = pfl_pool_add(&members->counters, key, sizeof key);
        if (number < 0 || ((size_t)number == members->last_counts.count &&
                           !pfl_vector_push(&members->last_counts, 0)))
            return -ENOMEM;

        /* A count falls only when a new thread has an old one's tid. */
        uint64_t *last = &members->last_counts.items[number];
        member->period = read->value[at] - (read->value[at] < *last ? 0 : *last);
        member->event = event ? event - 1 : record->event;
        *last = read->value[at];
        if (member->period)
            return 1;
    }
    return 0;
}

void pfl_members_free(struct pfl_members *members)
{
    pfl_map_free(&members->by_id);
    pfl_pool_free(&members->counters);
    pfl_vector_free(&members->last_counts);
}
