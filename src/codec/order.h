/*
 * Holds items until nothing earlier can come, and gives them out by time. Equal times keep their
 * order of arrival. All zeros is an empty queue.
 */
#ifndef PFL_CODEC_ORDER_H
#define PFL_CODEC_ORDER_H

#include "base/vector.h"

struct pfl_order_entry {
    uint64_t time;
    void *item;
};

struct pfl_order {
    PFL_VECTOR(struct pfl_order_entry) entries, spare; /* the spare ones are for sorting */
    size_t next;                                       /* those before it were given out */
    uint64_t latest;                                   /* time that was ever added */
    bool unsorted;
};

/* False when memory runs out. */
bool pfl_order_add(struct pfl_order *order, uint64_t time, void *item);

/* The earliest item if its time is at most `limit`, or NULL. */
void *pfl_order_take(struct pfl_order *order, uint64_t limit);
void pfl_order_free(struct pfl_order *order);

#endif
