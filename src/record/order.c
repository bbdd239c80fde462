#include "record/order.h"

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
    if (!pfl_vector_push(&order->entries, (struct pfl_order_entry){time, order->arrivals++, item}))
        return false;
    order->unsorted |= time < order->latest;
    order->latest = PFL_MAX(order->latest, time);
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct pfl_order_entry *a = left;
    const struct pfl_order_entry *b = right;
    return a->time != b->time ? PFL_COMPARE(a->time, b->time) : PFL_COMPARE(a->arrival, b->arrival);
}

void *pfl_order_take(struct pfl_order *order, uint64_t limit)
{
    if (order->unsorted) {
        drop_taken(order);
        pfl_vector_sort(&order->entries, compare_entries);
        order->unsorted = false;
    }
    if (order->next == order->entries.count || order->entries.items[order->next].time > limit)
        return NULL;
    return order->entries.items[order->next++].item;
}

void pfl_order_free(struct pfl_order *order)
{
    free(order->entries.items);
    *order = (struct pfl_order){0};
}
