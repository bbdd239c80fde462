#include "recorder/live.h"

#include "base/clock.h"
#include "base/error.h"
#include "profile/merge.h"
#include "sink/profile.h"

int pfl_live_begin(struct pfl_live *live, struct pfl_encoder *encoder)
{
    pfl_named_sink_init(&live->named, encoder->events.items, encoder->events.count, live->names);
    return pfl_queue_sink_begin(&live->queue, encoder);
}

void pfl_live_free(struct pfl_live *live)
{
    perflet_profile_close(live->window);
    perflet_profile_close(live->snapshot);
    pfl_named_sink_free(&live->named);
    pfl_queue_sink_free(&live->queue);
}

int pfl_live_choose(struct pfl_live *live, enum pfl_live_way way, struct perflet_error *error)
{
    static const char *const words[] = {[PFL_LIVE_SAMPLES] = "sample by sample",
                                        [PFL_LIVE_CUTS] = "in cuts",
                                        [PFL_LIVE_SNAPSHOTS] = "in snapshots"};
    if (live->way && live->way != way)
        return pfl_fail(error, EINVAL, "the recorder is being read %s, so it cannot be read %s",
                        words[live->way], words[way]);
    live->way = way;
    return 0;
}

/* Returns 1 if the named sink has its next sample, or 0 once all that was fetched is used up. */
static int next_fetched(struct pfl_live *live)
{
    int result;
    while ((result = pfl_named_sink_next(&live->named)) == 0 &&
           (result = pfl_queue_sink_pass_on(&live->queue, &live->named.sink)) > 0)
        ;
    return result;
}

int pfl_live_next(struct pfl_live *live, const struct perflet_named_sample **sample,
                  struct pfl_notices *notices)
{
    int result = next_fetched(live);
    if (result == 0) {
        if (live->named.places.list.count) {
            pfl_name_cache_explain(live->names, notices);
            pfl_place_table_clear(&live->named.places);
            pfl_name_cache_trim(live->names);
        }
        pfl_queue_sink_fetch(&live->queue);
        result = next_fetched(live);
    }
    if (result == 0 && live->queue.is_at_end)
        pfl_caveats_explain(&live->named.caveats, notices);
    *sample = &live->named.sample;
    return result == 0 && !live->queue.is_at_end ? -EAGAIN : result;
}

int pfl_live_cut(struct pfl_live *live, uint32_t flags, struct perflet_profile **cut)
{
    struct pfl_queue_sink *queue = &live->queue;
    struct pfl_profile_sink *sink =
        pfl_profile_sink_open(queue->encoder->events.items, queue->encoder->events.count,
                              &(struct perflet_profile_options){.flags = flags}, live->names);
    if (!sink)
        return -ENOMEM;
    struct perflet_profile *profile = pfl_profile_sink_profile(sink);
    profile->origin = queue->until;
    profile->wall_origin = pfl_wall_time() - (pfl_now() - profile->origin);
    if (live->way == PFL_LIVE_CUTS)
        profile->cpu_time = pfl_ring_source_take_cpu_time(live->rings);
    pfl_queue_sink_fetch(queue);

    int result;
    while ((result = pfl_queue_sink_pass_on(queue, &sink->sink)) > 0)
        ;
    pfl_queue_sink_release(queue);
    profile->duration = queue->until - profile->origin;
    if (result == 0)
        result = pfl_profile_sink_finish(sink, cut);
    pfl_profile_sink_close(sink);
    pfl_name_cache_trim(live->names);
    return result;
}

int pfl_live_snapshot(struct pfl_live *live, uint64_t window, uint32_t flags,
                      struct perflet_profile **taken)
{
    struct perflet_profile *parts[] = {live->window, NULL};
    uint32_t details = PERFLET_PROFILE_TIMES | (flags & PERFLET_PROFILE_CPUS);
    int result = pfl_live_cut(live, details, &parts[1]);
    if (result < 0)
        return result;

    /* The notices about a binary come with each cut that has it, so the old ones can go. */
    if (parts[0] && parts[1]->tallies.count)
        pfl_notices_free(&parts[0]->notices);
    uint64_t end = live->queue.is_at_end ? pfl_now() : live->queue.until;
    size_t first = parts[0] ? 0 : 1;
    result = pfl_profile_merge(parts + first, 2 - first, details, end - PFL_MIN(window, end),
                               &live->window);
    perflet_profile_close(parts[0]);
    perflet_profile_close(parts[1]);
    perflet_profile_close(live->snapshot);
    live->snapshot = NULL;
    if (result == 0 && flags)
        result = pfl_profile_merge(&live->window, 1, flags, 0, &live->snapshot);
    *taken = flags ? live->snapshot : live->window;
    return result;
}
