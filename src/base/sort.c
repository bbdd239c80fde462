/* A radix sort, for tables of addresses. It is several times as fast as qsort() on them. */
#include "base/vector.h"

#include "base/macros.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
    FEW = 64,
};

struct entry {
    uint64_t key;
    size_t index;
};

static uint64_t key_at(const void *items, size_t index, size_t item_size)
{
    return *(const uint64_t *)((const char *)items + index * item_size);
}

static int compare_keys(const void *left, const void *right)
{
    return PFL_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void sort_by_insertion(void *items, size_t count, size_t item_size)
{
    for (size_t sorted = 1; sorted < count; sorted++) {
        for (size_t i = sorted; i && key_at(items, i - 1, item_size) > key_at(items, i, item_size);
             i--) {
            char *later = (char *)items + i * item_size;
            for (char *earlier = later - item_size, *end = later; earlier < end;
                 earlier += 4, later += 4) {
                uint32_t word;
                memcpy(&word, earlier, 4);
                memcpy(earlier, later, 4);
                memcpy(later, &word, 4);
            }
        }
    }
}

static void spread(const struct entry *from, struct entry *to, size_t count, unsigned shift)
{
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void pfl_sort_by_key(void *items, size_t count, size_t item_size)
{
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= key_at(items, i, item_size) ^ key_at(items, 0, item_size);
        is_sorted &= key_at(items, i - 1, item_size) <= key_at(items, i, item_size);
    }
    if (is_sorted)
        return;
    if (count <= FEW) {
        sort_by_insertion(items, count, item_size);
        return;
    }
    struct entry *room = reallocarray(NULL, count, 2 * sizeof *room + item_size);
    if (!room) {
        qsort(items, count, item_size, compare_keys);
        return;
    }

    struct entry *entries = room;
    struct entry *spare = room + count;
    for (size_t i = 0; i < count; i++)
        entries[i] = (struct entry){key_at(items, i, item_size), i};
    while (varying) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        spread(entries, spare, count, shift);
        struct entry *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    const char *copy = memcpy(room + 2 * count, items, count * item_size);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)items + i * item_size, copy + entries[i].index * item_size, item_size);
    free(room);
}
