#include "unwind/history.h"

enum {
    MOST_BYTES = 2 << 20,
    BYTES_PER_PLACE = 4 * sizeof(struct pfl_map_slot),
};

/* The low two bits of a place's value; the tail's number is above them. */
enum {
    SEEN_ONCE = 1,
    AGREED = 2,
    DISPUTED = 3,
};

bool pfl_history_note(struct pfl_history *history, uint64_t place, struct perflet_callchain tail)
{
    if (history->bytes > MOST_BYTES)
        pfl_history_free(history);
    uint64_t before = pfl_map_get(&history->places, place);

    size_t known = history->tails.entries.count;
    int number = pfl_pool_add(&history->tails, tail.ips, (size_t)tail.nr * 8);
    history->bytes +=
        ((size_t)number == known ? (size_t)tail.nr * 8 : 0) + (before ? 0 : BYTES_PER_PLACE);
    bool agrees = before % 4 != DISPUTED && before / 4 == (uint64_t)number;
    uint64_t state = !before ? SEEN_ONCE : agrees ? AGREED : DISPUTED;
    if (number < 0 || !pfl_map_set(&history->places, place, (uint64_t)number * 4 + state))
        pfl_history_free(history);
    return state == DISPUTED;
}

struct perflet_callchain pfl_history_latest(const struct pfl_history *history, uint64_t place)
{
    uint64_t value = pfl_map_get(&history->places, place);
    if (!value)
        return (struct perflet_callchain){0};
    const struct pfl_pool_entry *tail = &history->tails.entries.items[value / 4];
    return (struct perflet_callchain){tail->size / 8, tail->bytes};
}

struct perflet_callchain pfl_history_agreed(const struct pfl_history *history, uint64_t place)
{
    return pfl_map_get(&history->places, place) % 4 == AGREED ? pfl_history_latest(history, place)
                                                              : (struct perflet_callchain){0};
}

void pfl_history_free(struct pfl_history *history)
{
    pfl_map_free(&history->places);
    pfl_pool_free(&history->tails);
    history->bytes = 0;
}
