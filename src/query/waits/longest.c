#include "query/waits/longest.h"

#include "derived/wait_samples.h"

struct timed_moment {
    uint64_t thread;
    struct pfl_moment moment;
};

typedef PFL_VECTOR(struct timed_moment) timed_moments;

static int compare_stretches(const void *left, const void *right)
{
    const struct pfl_stretch *a = left;
    const struct pfl_stretch *b = right;
    return PFL_COMPARE(b->length, a->length) ?: PFL_COMPARE(a->end, b->end);
}

static void keep_longest(pfl_stretches *list, size_t most)
{
    pfl_vector_sort(list, compare_stretches);
    list->count = PFL_MIN(list->count, most);
}

int pfl_longest_waits(const struct pfl_wait_places *places, const struct pfl_measure *measure,
                      size_t most, pfl_stretches *waits)
{
    const struct pfl_view *view = places->view;
    const struct perflet_profile *profile = view->given;
    struct pfl_cursor moments = pfl_cursor_over(profile->moments.bytes, profile->moments.size);
    size_t *last = calloc(profile->tallies.count + 1, sizeof *last); /* by stack: its index + 1 */
    bool fits = last;
    for (struct pfl_moment moment = {0}; fits && pfl_moments_next(&moments, &moment);) {
        size_t partner = pfl_wait_partner(places, &moment);
        size_t event = pfl_profile_key(profile, moment.stack)->event;
        bool is_idle = places->by_stack[moment.stack].is_idle ||
                       (partner && places->by_stack[partner - 1].is_idle);
        if (is_idle || moment.more_samples || !pfl_profile_is_span(profile, moment.stack) ||
            !measure->by_event[event].is_shown || !pfl_view_shows(view, moment.stack))
            continue;
        struct pfl_stretch wait = {moment.time, moment.period, moment.stack, partner};
        struct pfl_stretch *before = last[wait.stack] ? &waits->items[last[wait.stack] - 1] : NULL;
        if (before && before->end == wait.end - wait.length) {
            wait.length += before->length;
            *before = wait;
        } else {
            fits = pfl_vector_push(waits, wait);
            last[wait.stack] = waits->count;
        }
    }
    free(last);
    keep_longest(waits, most);
    return fits ? 0 : -ENOMEM;
}

static int compare_moments(const void *left, const void *right)
{
    const struct timed_moment *a = left;
    const struct timed_moment *b = right;
    return PFL_COMPARE(a->thread, b->thread) ?: PFL_COMPARE(a->moment.time, b->moment.time);
}

/* The blocked waits and the samples of the first event, thread by thread. */
static bool list_moments(const struct perflet_profile *profile, timed_moments *list)
{
    struct pfl_cursor moments = pfl_cursor_over(profile->moments.bytes, profile->moments.size);
    for (struct pfl_moment moment = {0}; pfl_moments_next(&moments, &moment);) {
        const struct pfl_stack_key *key = pfl_profile_key(profile, moment.stack);
        bool is_wanted = key->wait ? key->wait == PERFLET_WAIT_BLOCKED : key->event == 0;
        if (is_wanted && !pfl_vector_push(list, (struct timed_moment){key->tid, moment}))
            return false;
    }
    pfl_vector_sort(list, compare_moments);
    return true;
}

/* A stack of the place that has the most samples; SIZE_MAX without memory. */
static size_t usual_stack(const struct pfl_wait_places *places, const struct timed_moment *first,
                          const struct timed_moment *end)
{
    struct pfl_map counts = {0};
    size_t best = SIZE_MAX;
    uint64_t most = 0;
    for (const struct timed_moment *at = first; at < end; at++) {
        const struct pfl_wait_place *place = &places->by_stack[at->moment.stack];
        uint64_t key = pfl_hash_bytes(place->labels, place->length * sizeof *place->labels);
        uint64_t count = pfl_map_get(&counts, key) + 1;
        if (!pfl_map_set(&counts, key, count)) {
            best = SIZE_MAX;
            break;
        }
        best = count > most ? at->moment.stack : best;
        most = PFL_MAX(most, count);
    }
    pfl_map_free(&counts);
    return best;
}

/* For the samples from `first` up to `end`. Without a wait beside it, a sample bounds the run. */
static bool add_run(const struct pfl_wait_places *places, const timed_moments *list, size_t first,
                    size_t end, pfl_stretches *runs)
{
    const struct timed_moment *items = list->items;
    bool has_before = first && items[first - 1].thread == items[first].thread;
    bool has_after = end < list->count && items[end].thread == items[first].thread;
    if (has_after && items[end].moment.more_samples)
        return true; /* the wait after a long run is never in a sum */
    uint64_t from = items[first - has_before].moment.time;
    uint64_t until = items[end - !has_after].moment.time;
    until -= has_after ? PFL_MIN(items[end].moment.period, until) : 0;
    if (until < from + PFL_SHORTEST_RUN)
        return true;
    size_t stack = usual_stack(places, items + first, items + end);
    return stack != SIZE_MAX &&
           (!pfl_filter_passes(&places->view->filter, stack) ||
            pfl_vector_push(runs, (struct pfl_stretch){until, until - from, stack, 0}));
}

static int find_runs(const struct pfl_wait_places *places, size_t most, pfl_stretches *runs)
{
    const struct perflet_profile *profile = places->view->given;
    timed_moments list = {0};
    bool fits = profile->shortest_wait || list_moments(profile, &list);
    for (size_t first = 0, end = 0; fits && first < list.count; first = PFL_MAX(end, first + 1)) {
        for (end = first; end < list.count && list.items[end].thread == list.items[first].thread &&
                          !pfl_profile_key(profile, list.items[end].moment.stack)->wait;)
            end++;
        fits = end == first || add_run(places, &list, first, end, runs);
    }
    pfl_vector_free(&list);
    keep_longest(runs, most);
    return fits ? 0 : -ENOMEM;
}

int pfl_longest_find(struct pfl_longest *longest, struct pfl_view *view)
{
    size_t most = (size_t)PFL_MIN(view->options.longest, SIZE_MAX);
    int result = pfl_wait_places_find(&longest->places, view, &view->labels, true)
                     ?: pfl_longest_waits(&longest->places, view->measure, most, &longest->waits);
    return result < 0 || pfl_is_waker(view->measure->event)
               ? result
               : find_runs(&longest->places, most, &longest->runs);
}

void pfl_longest_free(struct pfl_longest *longest)
{
    pfl_wait_places_free(&longest->places);
    pfl_vector_free(&longest->waits);
    pfl_vector_free(&longest->runs);
}
