#include "query/waits/places.h"

#include "base/clock.h"
#include "query/waits/names.h"

#define IDLE_WAIT (150 * PFL_MILLISECOND) /* on average */

/* How surely a place is idle, and how much else there must be to set it aside. */
enum idleness {
    BUSY,
    PERHAPS_IDLE,
    IDLE,
};

static const uint64_t least_other_percent[] = {[PERHAPS_IDLE] = 10, [IDLE] = 1};

struct frame_facts {
    const struct perflet_frame *frame;
    enum pfl_frame_rank rank;
    struct pfl_wait_clue clue;
};

struct place_finder {
    struct pfl_view *view;
    struct pfl_labels *labels;
    struct pfl_map known; /* by frame: its facts, packed */
    PFL_VECTOR(struct frame_facts) frames;
};

static bool add_frame(struct place_finder *finder, const struct perflet_frame *frame)
{
    uint64_t packed = pfl_map_get(&finder->known, (uintptr_t)frame);
    if (!packed) {
        struct pfl_wait_clue clue = pfl_wait_clue_of_frame(frame);
        packed = 1U << 24 | pfl_frame_rank_of(frame) << 16 | (unsigned)clue.order << 8 | clue.kind;
        if (!pfl_map_set(&finder->known, (uintptr_t)frame, packed))
            return false;
    }
    return pfl_vector_push(&finder->frames,
                           (struct frame_facts){frame,
                                                (uint8_t)(packed >> 16),
                                                {(uint8_t)(packed >> 8), (uint8_t)packed}});
}

/* Innermost first. Frames that the view hides as a language's plumbing still tell the kind. */
static bool list_frames(struct place_finder *finder, size_t stack)
{
    const struct perflet_profile *profile = finder->view->given;
    uint32_t unwanted =
        finder->view->options.frames == PERFLET_FRAMES_NATIVE ? PERFLET_FRAME_LANGUAGE : 0;
    bool with_inlined = !(profile->flags & PERFLET_PROFILE_NO_INLINE);
    finder->frames.count = 0;
    for (uint32_t number = pfl_profile_node(profile, stack); number;) {
        struct pfl_node node = profile->nodes.items[number - 1];
        for (const struct perflet_frame *frame = profile->locations.items[node.location].frame;
             frame; frame = frame->inlined_into)
            if ((with_inlined || !frame->inlined_into) && !(frame->flags & unwanted) &&
                !add_frame(finder, frame))
                return false;
        number = node.parent;
    }
    return true;
}

static void find_kind(const struct place_finder *finder, const struct pfl_stack_key *key,
                      enum pfl_frame_rank best, struct pfl_wait_place *place)
{
    struct pfl_wait_clue clue = pfl_wait_clue_of_call(key->wait_kind);
    bool has_own = best == PFL_RANK_PROGRAM || best == PFL_RANK_LANGUAGE;
    pfl_vector_each (facts, &finder->frames) {
        if (has_own && facts->rank == best)
            break;
        clue = facts->clue.order < clue.order ? facts->clue : clue;
    }
    place->kind = key->wait == PERFLET_WAIT_PREEMPTED ? PFL_WAIT_PREEMPTED : clue.kind;
    place->is_vague = place->kind == PFL_WAIT_LOCK && best < PFL_RANK_LANGUAGE_LIBRARY &&
                      clue.order >= pfl_wait_clue_of_call(PFL_WAIT_LOCK).order;
}

/* Callers that have no names would only be in the way. */
static bool find_place(struct place_finder *finder, size_t stack, struct pfl_wait_place *place)
{
    struct pfl_view *view = finder->view;
    if (!list_frames(finder, stack))
        return false;
    enum pfl_frame_rank best = PFL_RANK_SCHEDULER;
    pfl_vector_each (facts, &finder->frames)
        best = PFL_MAX(best, facts->rank);
    uint32_t *labels =
        pfl_arena_allocate(&view->arena, (finder->frames.count + 1) * sizeof *labels);
    if (!labels)
        return false;
    place->labels = labels;
    find_kind(finder, pfl_profile_key(view->given, stack), best, place);

    pfl_vector_each (facts, &finder->frames) {
        if (facts->rank != best || (place->frame && (facts->frame->flags & PERFLET_FRAME_UNNAMED)))
            continue;
        int label = pfl_labels_of_frame(finder->labels, facts->frame);
        if (label < 0)
            return false;
        place->frame = place->frame ? place->frame : facts->frame;
        labels[place->length++] = (uint32_t)label;
    }
    return true;
}

static bool add_to(struct pfl_map *sums, uint64_t key, uint64_t amount)
{
    return !amount || pfl_map_set(sums, key, pfl_map_get(sums, key) + amount);
}

/* A store has no thread ids, so there the threads of one name are judged as one. */
static uint64_t thread_of(const struct pfl_stack_key *key)
{
    return key->tid ?: pfl_hash_bytes(key->comm, sizeof key->comm);
}

static uint64_t key_of_place(const struct pfl_stack_key *key, const struct pfl_wait_place *place)
{
    return pfl_hash_bytes(place->labels, place->length * sizeof *place->labels) +
           pfl_hash(thread_of(key) << 8 | place->kind);
}

/* `life` is all of the thread's time, and `tally` what it waited at this place. */
static enum idleness judge(const struct pfl_wait_place *place, struct pfl_tally tally,
                           uint64_t life)
{
    switch (place->is_vague ? PFL_WAIT_POLL : place->kind) {
    case PFL_WAIT_CONDITION:
    case PFL_WAIT_CHILD:
        return tally.period > life / 2 ? IDLE : BUSY;
    case PFL_WAIT_POLL:
    case PFL_WAIT_NETWORK:
    case PFL_WAIT_PIPE:
    case PFL_WAIT_SIGNAL:
    case PFL_WAIT_DEVICE:
        return tally.period >= life / 10 * 9 && tally.period / IDLE_WAIT >= tally.samples
                   ? PERHAPS_IDLE
                   : BUSY;
    default:
        return BUSY;
    }
}

struct idle_sums {
    struct pfl_map lives;         /* by thread */
    struct pfl_map times, counts; /* by thread and place */
    uint64_t all;
};

static bool add_up_lives(const struct pfl_wait_places *places, struct idle_sums *sums)
{
    const struct perflet_profile *profile = places->view->given;
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct pfl_stack_key *key = pfl_profile_key(profile, i);
        uint64_t time = profile->tallies.items[i].period;
        if (!key->wait && strcmp(profile->summaries.items[key->event].event->unit, "ns") != 0)
            continue;
        uint64_t place = key->wait ? key_of_place(key, &places->by_stack[i]) : 0;
        sums->all += time;
        if (!add_to(&sums->lives, thread_of(key), time) ||
            (key->wait && (!add_to(&sums->times, place, time) ||
                           !add_to(&sums->counts, place, pfl_profile_wait_count(profile, i)))))
            return false;
    }
    return true;
}

static enum idleness idleness_of(const struct pfl_wait_places *places, const struct idle_sums *sums,
                                 size_t stack)
{
    const struct pfl_stack_key *key = pfl_profile_key(places->view->given, stack);
    const struct pfl_wait_place *place = &places->by_stack[stack];
    if (!key->wait || !place->length)
        return BUSY;
    uint64_t at = key_of_place(key, place);
    struct pfl_tally tally = {pfl_map_get(&sums->counts, at), pfl_map_get(&sums->times, at)};
    return judge(place, tally, pfl_map_get(&sums->lives, thread_of(key)));
}

/* A program that does nothing but wait in such places is not idle: that is what it is slow by. */
static bool mark_idle(struct pfl_wait_places *places)
{
    const struct perflet_profile *profile = places->view->given;
    struct idle_sums sums = {0};
    bool fits = add_up_lives(places, &sums);
    uint64_t duration =
        PFL_MIN(profile->until, profile->duration) - PFL_MIN(profile->from, profile->duration);
    uint64_t other = sums.all;
    for (enum idleness level = IDLE; fits && level > BUSY; level--) {
        for (size_t i = 0; i < profile->tallies.count; i++)
            other -= idleness_of(places, &sums, i) == level ? profile->tallies.items[i].period : 0;
        if (other < duration / 100 * least_other_percent[level])
            break;
        for (size_t i = 0; i < profile->tallies.count; i++)
            places->by_stack[i].is_idle |= idleness_of(places, &sums, i) == level;
    }
    pfl_map_free(&sums.lives);
    pfl_map_free(&sums.times);
    pfl_map_free(&sums.counts);
    return fits;
}

/* All waits that a range of time cuts short end together, so those are left out. */
static bool pair_wakers(struct pfl_wait_places *places)
{
    const struct perflet_profile *profile = places->view->given;
    struct pfl_cursor moments = pfl_cursor_over(profile->moments.bytes, profile->moments.size);
    bool fits = true;
    for (struct pfl_moment moment = {0};
         fits && !profile->selection && pfl_moments_next(&moments, &moment);) {
        const struct pfl_stack_key *key = pfl_profile_key(profile, moment.stack);
        if (moment.time < profile->until && key->wait != PERFLET_WAIT_PREEMPTED &&
            pfl_profile_is_span(profile, moment.stack))
            fits = pfl_map_set(key->wait ? &places->waiter_at : &places->waker_at, moment.time,
                               (uint64_t)moment.stack + 1);
    }
    return fits;
}

int pfl_wait_places_find(struct pfl_wait_places *places, struct pfl_view *view,
                         struct pfl_labels *labels, bool with_running)
{
    const struct perflet_profile *profile = view->given;
    struct place_finder finder = {.view = view, .labels = labels};
    places->view = view;
    places->by_stack = calloc(profile->tallies.count + 1, sizeof *places->by_stack);
    bool fits = places->by_stack;
    for (size_t i = 0; fits && i < profile->tallies.count; i++)
        if (with_running || pfl_profile_is_span(profile, i))
            fits = find_place(&finder, i, &places->by_stack[i]);
    pfl_map_free(&finder.known);
    pfl_vector_free(&finder.frames);
    return fits && mark_idle(places) && pair_wakers(places) ? 0 : -ENOMEM;
}

void pfl_wait_places_free(struct pfl_wait_places *places)
{
    free(places->by_stack);
    pfl_map_free(&places->waiter_at);
    pfl_map_free(&places->waker_at);
}

size_t pfl_wait_partner(const struct pfl_wait_places *places, const struct pfl_moment *moment)
{
    const struct perflet_profile *profile = places->view->given;
    enum perflet_wait wait = pfl_profile_key(profile, moment->stack)->wait;
    if (wait == PERFLET_WAIT_PREEMPTED || !pfl_profile_is_span(profile, moment->stack))
        return 0;
    return (size_t)pfl_map_get(wait ? &places->waker_at : &places->waiter_at, moment->time);
}
