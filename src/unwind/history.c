#include "unwind/history.h"

enum {
    MOST_BYTES = 2 << 20,
    BYTES_PER_KEY = 4 * sizeof(struct pfl_map_slot),
};

/* A place's value is its tail's number times STATES, plus one of these. */
enum {
    SEEN_ONCE = 1,
    AGREED,
    CHANGED,
    TAKING_TURNS,
    STATES,
};

/* A slot's score rises with each change of its call, and falls by one with each other read. */
enum {
    SCORE_OF_CHANGE = 32,
    CONTESTED_SCORE = 2 * SCORE_OF_CHANGE, /* one stray call makes two changes, which is too few */
    HIGHEST_SCORE = 127,
};

static uint64_t next_state(struct pfl_history *history, uint64_t place, uint64_t number)
{
    uint64_t before = pfl_map_get(&history->places, place);
    uint64_t state = before % STATES;
    if (before && (before / STATES == number || state == TAKING_TURNS))
        return PFL_MAX(state, AGREED);
    history->bytes += BYTES_PER_KEY;
    if (!before)
        return SEEN_ONCE;
    pfl_map_set(&history->former, place + pfl_hash(before / STATES), 1);
    return pfl_map_get(&history->former, place + pfl_hash(number)) ? TAKING_TURNS : CHANGED;
}

/* Or -ENOMEM. Comparing a long tail is quicker than hashing it, and it is often the last one. */
static int number_tail(struct pfl_history *history, struct perflet_callchain tail)
{
    size_t size = (size_t)tail.nr * 8;
    size_t known = history->tails.entries.count;
    if ((size_t)history->last < known) {
        const struct pfl_pool_entry *last = &history->tails.entries.items[history->last];
        if (last->size == size && memcmp(last->bytes, tail.ips, size) == 0)
            return history->last;
    }
    history->last = pfl_pool_add(&history->tails, tail.ips, size);
    history->bytes += (size_t)history->last == known ? size : 0;
    return history->last;
}

bool pfl_history_note(struct pfl_history *history, uint64_t place, struct perflet_callchain tail)
{
    if (history->bytes > MOST_BYTES)
        pfl_history_free(history);
    int number = number_tail(history, tail);
    uint64_t state = next_state(history, place, (uint64_t)number);
    if (number < 0 || !pfl_map_set(&history->places, place, (uint64_t)number * STATES + state))
        pfl_history_free(history);
    return state == TAKING_TURNS;
}

bool pfl_history_note_call(struct pfl_history *history, uint64_t slot, uint64_t call)
{
    if (history->bytes > MOST_BYTES)
        pfl_history_free(history);
    uint64_t before = pfl_map_get(&history->slots, slot);
    uint64_t score = before & HIGHEST_SCORE;
    uint64_t tag = (call | 1) * (HIGHEST_SCORE + 1);
    if (before && before - score != tag)
        score = PFL_MIN(score + SCORE_OF_CHANGE, HIGHEST_SCORE);
    else if (score)
        score--;
    history->bytes += before ? 0 : BYTES_PER_KEY;
    pfl_map_set(&history->slots, slot, tag + score);
    return score > CONTESTED_SCORE;
}

struct perflet_callchain pfl_history_latest(const struct pfl_history *history, uint64_t place)
{
    uint64_t value = pfl_map_get(&history->places, place);
    if (!value)
        return (struct perflet_callchain){0};
    const struct pfl_pool_entry *tail = &history->tails.entries.items[value / STATES];
    return (struct perflet_callchain){tail->size / 8, tail->bytes};
}

struct perflet_callchain pfl_history_agreed(const struct pfl_history *history, uint64_t place)
{
    return pfl_map_get(&history->places, place) % STATES == AGREED
               ? pfl_history_latest(history, place)
               : (struct perflet_callchain){0};
}

void pfl_history_free(struct pfl_history *history)
{
    pfl_map_free(&history->places);
    pfl_map_free(&history->former);
    pfl_map_free(&history->slots);
    pfl_pool_free(&history->tails);
    history->bytes = 0;
}
