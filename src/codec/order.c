#include "codec/order.h"

#include "base/macros.h"

static void drop_taken(struct pfl_order *order)
{
    order->entries.count -= order->next;
    memmove(order->entries.items, order->entries.items + order->next,
            order->entries.count * sizeof *order->entries.items);
    order->next = 0;
}

bool pfl_order_add(struct pfl_order *order, uint64_t time, void *item)
{
    if (order->next > order->entries.count / 2)
        drop_taken(order);
    bool unsorted = order->unsorted || time < order->latest;
    if ((unsorted && !pfl_vector_reserve(&order->spare, order->entries.count + 1)) ||
        !pfl_vector_push(&order->entries, (struct pfl_order_entry){time, item}))
        return false;
    order->unsorted = unsorted;
    order->latest = PFL_MAX(order->latest, time);
    return true;
}

static struct pfl_order_entry *end_of_run(struct pfl_order_entry *at,
                                          const struct pfl_order_entry *end)
{
    while (at < end && ++at < end && at[-1].time <= at->time)
        ;
    return at;
}

/* Merges each two neighbouring runs that ascend. False if there was only one. */
static bool merge_runs(struct pfl_order *order)
{
    struct pfl_order_entry *end = order->entries.items + order->entries.count;
    struct pfl_order_entry *to = order->spare.items;
    for (struct pfl_order_entry *left = order->entries.items, *last; left < end; left = last) {
        struct pfl_order_entry *middle = end_of_run(left, end);
        if (middle == end && left == order->entries.items)
            return false;
        last = end_of_run(middle, end);
        for (struct pfl_order_entry *right = middle; left < middle || right < last;)
            *to++ =
                right == last || (left < middle && left->time <= right->time) ? *left++ : *right++;
    }
    __typeof__(order->entries) merged = order->spare;
    merged.count = order->entries.count;
    order->spare = order->entries;
    order->entries = merged;
    return true;
}

/* Items come a ring at a time, so there are few runs, and merging them beats a general sort. */
static void sort(struct pfl_order *order)
{
    drop_taken(order);
    while (merge_runs(order))
        ;
    order->unsorted = false;
}

void *pfl_order_take(struct pfl_order *order, uint64_t limit)
{
    if (PFL_UNLIKELY(order->unsorted))
        sort(order);
    if (order->next == order->entries.count || order->entries.items[order->next].time > limit)
        return NULL;
    return order->entries.items[order->next++].item;
}

void pfl_order_free(struct pfl_order *order)
{
    free(order->entries.items);
    free(order->spare.items);
    *order = (struct pfl_order){0};
}
