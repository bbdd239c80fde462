/* Where each stack of a profile waited, in the program's own terms, and for what. */
#ifndef PFL_QUERY_WAITS_PLACES_H
#define PFL_QUERY_WAITS_PLACES_H

#include "profile/moments.h"
#include "profile/waits.h"
#include "query/view.h"

struct pfl_wait_place {
    const uint32_t *labels;            /* of the program's own functions, innermost first */
    size_t length;                     /* 0 if there is no stack */
    const struct perflet_frame *frame; /* of the first of those */
    enum pfl_wait_kind kind;
    bool is_vague; /* the lock may be a semaphore or a futex that stands for a condition */
    bool is_idle;  /* it is where its thread waits for work, or for others to do theirs */
};

/* Starts as all zeros. */
struct pfl_wait_places {
    struct pfl_view *view;
    struct pfl_wait_place *by_stack;
    /* A wait and its waker end in the same nanosecond. These give their stack + 1 by that. */
    struct pfl_map waiter_at, waker_at;
};

/*
 * Finds the places of all waits and wakers, and also of the other stacks if `with_running`. It adds
 * to `labels`, for stacks that the view leaves out too. Returns 0 or -ENOMEM, and needs freeing
 * either way.
 */
int pfl_wait_places_find(struct pfl_wait_places *places, struct pfl_view *view,
                         struct pfl_labels *labels, bool with_running);
void pfl_wait_places_free(struct pfl_wait_places *places);

/* The stack + 1 of the waker of a wait that ends with this moment, or of a waker's wait; or 0. */
size_t pfl_wait_partner(const struct pfl_wait_places *places, const struct pfl_moment *moment);

#endif
