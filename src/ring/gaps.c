#include "ring/gaps.h"

#include "ring/sampler.h"
#include "ring/status.h"

/* True also where the kernel has no such counts. */
static bool has_lost_more(struct pfl_gaps *gaps, const struct pfl_ring_layout *layout)
{
    const struct perflet_events *set = &layout->set;
    uint64_t before = gaps->lost;
    gaps->lost = 0;
    for (size_t place = 0; place < set->places.list.count; place++)
        for (size_t event = 0; event < set->specs.list.count; event++)
            gaps->lost += pfl_event_status(set, event, place).lost;
    uint64_t format = set->specs.list.items[layout->fast_clock.first_event].attr.known.read_format;
    pfl_vector_each (twin, &layout->fast_clock.twins)
        gaps->lost += pfl_event_status_of(twin->fd, format).lost;
    return gaps->lost != before || !(format & PFL_FORMAT_LOST);
}

void pfl_gaps_find(struct pfl_gaps *gaps, const struct pfl_ring_layout *layout)
{
    const struct pfl_merge *merge = &layout->merge;
    bool is_suspect = false;
    for (size_t i = 0; i < merge->lane_count; i++)
        is_suspect |= pfl_merge_may_have_been_full(&merge->lanes[i]);
    if (!is_suspect || !has_lost_more(gaps, layout))
        return;

    for (size_t i = 0; i < merge->lane_count; i++) {
        struct pfl_lane_gap *lane = &gaps->lanes[i];
        if (lane->is_pending || !pfl_merge_may_have_been_full(&merge->lanes[i]))
            continue;
        uint64_t position = pfl_ring_find(&merge->lanes[i].ring, PERF_RECORD_LOST, lane->position);
        lane->is_pending = position != lane->position;
        lane->position = position;
        gaps->pending += lane->is_pending;
    }
}

struct perflet_record *pfl_gaps_next(struct pfl_gaps *gaps, size_t lane_count)
{
    for (size_t i = 0; gaps->pending && i < lane_count; i++) {
        struct pfl_lane_gap *lane = &gaps->lanes[i];
        if (!lane->is_pending || lane->taken < lane->position)
            continue;
        lane->is_pending = false;
        gaps->pending--;
        gaps->record = (struct perflet_record){.type = PFL_RECORD_GAP, .time = lane->time};
        return &gaps->record;
    }
    return NULL;
}
