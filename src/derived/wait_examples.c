#include "derived/wait_examples.h"

#include "base/clock.h"

#define RECENT (100 * PFL_MILLISECOND) /* an older example gives way to a new one */

enum {
    MOST_EXAMPLES = 16,
};

/* A queue in a circle. */
struct wait_sort {
    size_t first, count, turn;
    uint64_t times[MOST_EXAMPLES];
    struct pfl_wait_stack *stacks[MOST_EXAMPLES];
};

static void drop_oldest(struct wait_sort *sort)
{
    pfl_wait_stack_hold(&sort->stacks[sort->first], NULL);
    sort->first = (sort->first + 1) % MOST_EXAMPLES;
    sort->count--;
}

bool pfl_wait_examples_add(struct pfl_wait_examples *examples, uint64_t key,
                           struct pfl_wait_stack *stack, uint64_t time)
{
    struct wait_sort *sort = pfl_map_get_pointer(&examples->sorts, key);
    if (!sort) {
        sort = calloc(1, sizeof *sort);
        if (!sort || !pfl_map_set_pointer(&examples->sorts, key, sort)) {
            free(sort);
            return false;
        }
    }
    while (sort->count == MOST_EXAMPLES ||
           (sort->count && sort->times[sort->first] + RECENT < time))
        drop_oldest(sort);
    size_t last = (sort->first + sort->count++) % MOST_EXAMPLES;
    pfl_wait_stack_hold(&sort->stacks[last], stack);
    sort->times[last] = time;
    return true;
}

bool pfl_wait_examples_pick(struct pfl_wait_examples *examples, uint64_t key,
                            struct pfl_wait_stack **stack)
{
    struct wait_sort *sort = pfl_map_get_pointer(&examples->sorts, key);
    if (sort)
        *stack = sort->stacks[(sort->first + sort->turn++ % sort->count) % MOST_EXAMPLES];
    return sort;
}

void pfl_wait_examples_forget(struct pfl_wait_examples *examples, uint64_t time)
{
    struct pfl_map kept = {0};
    for (size_t i = 0; i < examples->sorts.capacity; i++) {
        struct pfl_map_slot slot = examples->sorts.slots[i];
        struct wait_sort *sort = (struct wait_sort *)(uintptr_t)slot.value;
        if (!sort || (sort->times[(sort->first + sort->count - 1) % MOST_EXAMPLES] >= time &&
                      pfl_map_set(&kept, slot.key, slot.value)))
            continue;
        while (sort->count)
            drop_oldest(sort);
        free(sort);
    }
    pfl_map_free(&examples->sorts);
    examples->sorts = kept;
}
