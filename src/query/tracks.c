#include "query/tracks.h"

uint64_t pfl_moment_weight(const struct pfl_view *view, const struct pfl_moment *moment)
{
    size_t event = pfl_profile_key(view->profile, moment->stack)->event;
    return view->measure->by_event[event].is_shown
               ? pfl_measure_weigh(
                     view->measure, event,
                     (struct pfl_tally){(uint64_t)moment->more_samples + 1, moment->period})
               : 0;
}

/* A store's threads have only names. */
static int add(const struct pfl_view *view, pfl_tracks *tracks, struct pfl_map *by_thread,
               struct pfl_moment moment)
{
    const struct pfl_stack_key *key = pfl_profile_key(view->profile, moment.stack);
    uint64_t thread = view->profile->selection ? pfl_hash_bytes(key->comm, sizeof key->comm)
                                               : (uint64_t)key->pid << 32 | key->tid;
    uint64_t number = pfl_map_get(by_thread, thread);
    if (!number && pfl_vector_push(tracks, (struct pfl_track){.pid = key->pid, .tid = key->tid}) &&
        pfl_map_set(by_thread, thread, tracks->count))
        number = tracks->count;
    if (!number || !tracks->items)
        return -ENOMEM;

    struct pfl_track *track = &tracks->items[number - 1];
    track->comm = pfl_thread_name(key);
    track->weight += pfl_moment_weight(view, &moment);
    return pfl_vector_push(&track->moments, moment) ? 0 : -ENOMEM;
}

static int compare_tracks(const void *left, const void *right)
{
    const struct pfl_track *a = left;
    const struct pfl_track *b = right;
    return a->weight != b->weight ? PFL_COMPARE(b->weight, a->weight) : PFL_COMPARE(a->tid, b->tid);
}

/* A recording can have a few records out of order. */
static void put_in_order(struct pfl_track *track)
{
    for (size_t i = 1; i < track->moments.count; i++) {
        if (track->moments.items[i].time < track->moments.items[i - 1].time) {
            pfl_vector_sort_by_key(&track->moments);
            return;
        }
    }
}

int pfl_tracks_collect(const struct pfl_view *view, pfl_tracks *tracks)
{
    const struct pfl_buffer *packed = &view->profile->moments;
    struct pfl_cursor moments = pfl_cursor_over(packed->bytes, packed->size);
    struct pfl_map by_thread = {0};
    int result = 0;
    for (struct pfl_moment moment = {0}; result == 0 && pfl_moments_next(&moments, &moment);)
        if (pfl_view_shows(view, moment.stack))
            result = add(view, tracks, &by_thread, moment);
    pfl_map_free(&by_thread);

    pfl_vector_each (track, tracks)
        put_in_order(track);
    pfl_vector_sort(tracks, compare_tracks);
    return result;
}

void pfl_tracks_free(pfl_tracks *tracks)
{
    pfl_vector_each (track, tracks)
        pfl_vector_free(&track->moments);
    pfl_vector_free(tracks);
}
