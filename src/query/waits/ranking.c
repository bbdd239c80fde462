#include "query/waits/ranking.h"

enum {
    LEAST_PART_PERCENT = 5, /* of all waiting, for callers to get a row of their own */
    MOST_INDENT = 2,
};

typedef PFL_VECTOR(struct pfl_wait_row) wait_rows;

/* Consecutive items, and their sums. */
struct item_range {
    const struct pfl_wait_row *items;
    size_t count;
    struct pfl_wait_row sums;
};

typedef PFL_VECTOR(struct item_range) item_ranges;

static bool list_stacks(const struct pfl_wait_places *places, wait_rows *items)
{
    const struct perflet_profile *profile = places->view->given;
    for (size_t i = 0; i < profile->waits.count; i++) {
        struct pfl_wait_row item = {.time = profile->tallies.items[i].period,
                                    .count = pfl_profile_wait_count(profile, i),
                                    .longest = profile->waits.items[i].longest,
                                    .place = places->by_stack[i]};
        if (pfl_view_shows(places->view, i) && !pfl_vector_push(items, item))
            return false;
    }
    return true;
}

/* A waker has the kind of the wait that it ended, and is as idle. */
static bool list_wakings(const struct pfl_wait_places *places, wait_rows *items)
{
    const struct pfl_buffer *packed = &places->view->given->moments;
    struct pfl_cursor moments = pfl_cursor_over(packed->bytes, packed->size);
    for (struct pfl_moment moment = {0}; pfl_moments_next(&moments, &moment);) {
        if (!pfl_view_shows(places->view, moment.stack))
            continue;
        uint64_t count = (uint64_t)moment.more_samples + 1;
        struct pfl_wait_row item = {.time = moment.period,
                                    .count = count,
                                    .longest = moment.period / count,
                                    .place = places->by_stack[moment.stack]};
        size_t waiter = pfl_wait_partner(places, &moment);
        item.place.kind = waiter ? places->by_stack[waiter - 1].kind : PFL_WAIT_UNKNOWN;
        item.place.is_idle = waiter && places->by_stack[waiter - 1].is_idle;
        if (!pfl_vector_push(items, item))
            return false;
    }
    return true;
}

/* By their first `depth` labels. */
static int compare_places(const struct pfl_wait_place *a, const struct pfl_wait_place *b,
                          size_t depth)
{
    int order = PFL_COMPARE(a->is_idle, b->is_idle) ?: PFL_COMPARE(a->kind, b->kind);
    for (size_t i = 0; !order && i < depth && (i < a->length || i < b->length); i++)
        order = i < a->length && i < b->length ? PFL_COMPARE(a->labels[i], b->labels[i])
                                               : PFL_COMPARE(a->length, b->length);
    return order;
}

static int compare_items(const void *left, const void *right)
{
    return compare_places(&((const struct pfl_wait_row *)left)->place,
                          &((const struct pfl_wait_row *)right)->place, SIZE_MAX);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct pfl_wait_row *a = &((const struct item_range *)left)->sums;
    const struct pfl_wait_row *b = &((const struct item_range *)right)->sums;
    return PFL_COMPARE(a->place.is_idle, b->place.is_idle)
               ?: PFL_COMPARE(b->time, a->time) ?: compare_items(a, b);
}

/* Splits a range by the first `depth` labels, largest first. Each has its largest item's place. */
static bool split(struct item_range range, size_t depth, item_ranges *parts)
{
    uint64_t largest = 0;
    parts->count = 0;
    for (size_t i = 0; i < range.count; i++) {
        const struct pfl_wait_row *item = &range.items[i];
        if (!parts->count || compare_places(&item[-1].place, &item->place, depth) != 0) {
            if (!pfl_vector_push(parts, (struct item_range){.items = item}))
                return false;
            largest = 0;
        }
        struct item_range *part = &parts->items[parts->count - 1];
        part->count++;
        part->sums.time += item->time;
        part->sums.count += item->count;
        part->sums.longest = PFL_MAX(part->sums.longest, item->longest);
        if (item->time >= largest) {
            largest = item->time;
            part->sums.place = item->place;
            part->sums.place.length = PFL_MIN(item->place.length, depth);
        }
    }
    pfl_vector_sort(parts, compare_ranges);
    return true;
}

/* Adds a row that goes on along the callers that nine tenths share, and then rows for its parts. */
// NOLINTNEXTLINE(misc-no-recursion): at most MOST_INDENT deep
static bool add_rows(struct pfl_wait_ranking *ranking, struct item_range range, size_t indent)
{
    struct pfl_wait_row row = range.sums;
    row.first = row.place.length - (row.place.length > 0);
    row.indent = indent;
    item_ranges parts = {0};
    bool fits;
    while ((fits = split(range, row.place.length + 1, &parts)) && parts.count &&
           parts.items->sums.place.length > row.place.length &&
           parts.items->sums.time >= row.time / 10 * 9) {
        range = *parts.items;
        row.place = range.sums.place;
    }
    fits = fits && pfl_vector_push(&ranking->rows, row);

    uint64_t least = ranking->busy_time / 100 * LEAST_PART_PERCENT;
    pfl_vector_each (part, &parts)
        if (fits && !row.place.is_idle && indent < MOST_INDENT && part->sums.time >= least &&
            part->sums.place.length > row.place.length)
            fits = add_rows(ranking, *part, indent + 1);
    pfl_vector_free(&parts);
    return fits;
}

int pfl_waits_rank(struct pfl_view *view, struct pfl_wait_ranking *ranking)
{
    struct pfl_wait_places places = {0};
    wait_rows items = {0};
    item_ranges functions = {0};
    bool fits = pfl_wait_places_find(&places, view, &view->labels, false) == 0;
    bool is_paired = pfl_is_waker(view->measure->event) && places.waker_at.count;
    fits = fits && (is_paired ? list_wakings(&places, &items) : list_stacks(&places, &items));
    pfl_vector_sort(&items, compare_items);
    pfl_vector_each (item, &items)
        *(item->place.is_idle ? &ranking->idle_time : &ranking->busy_time) += item->time;

    fits = fits &&
           split((struct item_range){.items = items.items, .count = items.count}, 1, &functions);
    pfl_vector_each (function, &functions)
        fits = fits && add_rows(ranking, *function, 0);
    pfl_vector_free(&functions);
    pfl_vector_free(&items);
    pfl_wait_places_free(&places);
    return fits ? 0 : -ENOMEM;
}
