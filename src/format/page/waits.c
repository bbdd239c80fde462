#include "format/page/waits.h"

#include "base/clock.h"
#include "query/waits/longest.h"
#include "query/waits/names.h"

#define SHORTEST_MARKED (2 * PFL_MILLISECOND)

enum {
    MOST_MARKED = 20,
    MARKED_RANGE = 4, /* the longest is at most so many times as long as another */
    CANDIDATES = 1000,
    STANDS_OUT = 20, /* times the mean of its thread's other waits, of which there are as many */
};

struct page_place {
    uint32_t label; /* + 1, or 0 without a stack */
    uint32_t kind, is_idle;
};

struct wait_packer {
    const struct pfl_page *page;
    struct pfl_wait_places places;
    struct pfl_pool numbered; /* the page's places */
    uint32_t *place_of_stack; /* its number + 1; 0 if the stack is no wait or waker of the page */
};

static bool number_places(struct wait_packer *packer)
{
    struct pfl_view *view = packer->page->view;
    packer->place_of_stack = calloc(view->given->tallies.count + 1, sizeof(uint32_t));
    for (size_t i = 0; packer->place_of_stack && i < view->given->tallies.count; i++) {
        const struct pfl_wait_place *place = &packer->places.by_stack[i];
        if (!pfl_profile_is_span(view->given, i) || !pfl_view_shows(view, i))
            continue;
        int label = place->frame ? pfl_labels_of_frame(&view->labels, place->frame) : -1;
        struct page_place own = {(uint32_t)(label + 1), place->kind, place->is_idle};
        int number = pfl_pool_add(&packer->numbered, &own, sizeof own);
        if (number < 0 || (place->frame && label < 0))
            return false;
        packer->place_of_stack[i] = (uint32_t)number + 1;
    }
    return packer->place_of_stack;
}

/* Only the last sample of a long wait ends with its waker, so the earlier ones learn from that. */
static bool put_partners(const struct wait_packer *packer, const struct pfl_track *track,
                         struct pfl_buffer *out)
{
    uint32_t *partners = calloc(track->moments.count, sizeof *partners);
    size_t later = SIZE_MAX; /* the index of the next wait */
    for (size_t i = track->moments.count; partners && i--;) {
        const struct pfl_moment *moment = &track->moments.items[i];
        size_t partner = pfl_wait_partner(&packer->places, moment);
        partners[i] = partner ? packer->place_of_stack[partner - 1] : 0;
        if (!pfl_profile_key(packer->page->view->given, moment->stack)->wait)
            continue;
        const struct pfl_moment *next = later == SIZE_MAX ? NULL : &track->moments.items[later];
        if (next && next->time - next->period == moment->time)
            partners[i] = partners[later];
        later = i;
    }
    for (size_t i = 0; partners && i < track->moments.count; i++)
        pfl_buffer_uleb(out, partners[i]);
    free(partners);
    return partners;
}

static bool put_columns(const struct wait_packer *packer, struct pfl_buffer *out)
{
    pfl_vector_each (track, &packer->page->tracks)
        pfl_vector_each (moment, &track->moments)
            pfl_buffer_uleb(out, packer->place_of_stack[moment->stack]);
    pfl_vector_each (track, &packer->page->tracks)
        if (!put_partners(packer, track, out))
            return false;
    return true;
}

static void write_places(const struct wait_packer *packer, struct pfl_json *json)
{
    pfl_json_open(json, "places", '[');
    pfl_vector_each (entry, &packer->numbered.entries) {
        const struct page_place *place = entry->bytes;
        pfl_json_open(json, NULL, '{');
        pfl_json_signed(json, "func", (int64_t)place->label - 1);
        pfl_json_text(json, "kind", pfl_wait_kind_name((enum pfl_wait_kind)place->kind));
        pfl_json_truth(json, "isIdle", place->is_idle);
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]");
}

/* Adds up the waits of each thread: their time under twice its id, and their count under the next.
 */
static bool add_up_threads(const struct perflet_profile *profile, struct pfl_map *sums)
{
    for (size_t i = 0; i < profile->waits.count; i++) {
        const struct pfl_stack_key *key = pfl_profile_key(profile, i);
        uint64_t amounts[] = {profile->tallies.items[i].period, pfl_profile_wait_count(profile, i)};
        for (uint64_t which = 0; key->wait && which < 2; which++) {
            uint64_t at = 2 * (uint64_t)key->tid + which;
            if (amounts[which] && !pfl_map_set(sums, at, pfl_map_get(sums, at) + amounts[which]))
                return false;
        }
    }
    return true;
}

static bool write_outliers(const struct wait_packer *packer, struct pfl_json *json)
{
    const struct pfl_view *view = packer->page->view;
    const struct pfl_measure *off_cpu;
    struct pfl_map sums = {0};
    pfl_stretches waits = {0};
    bool fits = add_up_threads(view->given, &sums) &&
                (pfl_measures_find(&view->measures, PERFLET_OFF_CPU_EVENT, &off_cpu, NULL) < 0 ||
                 pfl_longest_waits(&packer->places, off_cpu, CANDIDATES, &waits) == 0);
    size_t marked = 0;
    uint64_t least = SHORTEST_MARKED;
    pfl_json_open(json, "outliers", '[');
    pfl_vector_each (wait, &waits) {
        uint64_t tid = pfl_profile_key(view->given, wait->stack)->tid;
        uint64_t count = pfl_map_get(&sums, 2 * tid + 1);
        if (count <= STANDS_OUT || wait->length < least ||
            wait->length / STANDS_OUT <
                (pfl_map_get(&sums, 2 * tid) - wait->length) / (count - 1) ||
            marked++ >= MOST_MARKED)
            continue;
        least = PFL_MAX(least, wait->length / MARKED_RANGE);
        pfl_json_open(json, NULL, '{');
        pfl_json_number(json, "tid", tid);
        pfl_json_number(json, "end", wait->end / 1000);
        pfl_json_number(json, "length", wait->length);
        pfl_json_number(json, "place", packer->place_of_stack[wait->stack] - 1);
        pfl_json_close(json, "}");
    }
    pfl_json_close(json, "]");
    pfl_map_free(&sums);
    pfl_vector_free(&waits);
    return fits;
}

int pfl_page_write_waits(const struct pfl_page *page, struct pfl_buffer *out, struct pfl_json *json)
{
    struct pfl_view *view = page->view;
    if (!view->given->has_waits || view->given->step)
        return 0;
    /* The page must not get the names of what is filtered out. */
    struct pfl_labels labels = {.namesakes = &view->namesakes};
    struct wait_packer packer = {.page = page};
    bool fits = pfl_wait_places_find(&packer.places, view, &labels, false) == 0 &&
                number_places(&packer) && put_columns(&packer, out);
    if (fits) {
        pfl_json_open(json, "waits", '{');
        write_places(&packer, json);
        fits = write_outliers(&packer, json);
        pfl_json_close(json, "}");
    }
    free(packer.place_of_stack);
    pfl_pool_free(&packer.numbered);
    pfl_wait_places_free(&packer.places);
    pfl_labels_free(&labels);
    return fits ? 0 : -ENOMEM;
}
