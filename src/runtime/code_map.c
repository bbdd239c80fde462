#include "runtime/code_map.h"

#include <errno.h>

enum {
    LONGEST_NAME = 4096,
};

const char *pfl_code_map_keep(struct pfl_code_map *map, const void *name, size_t length)
{
    return pfl_arena_copy(&map->texts, name, PFL_MIN(length, LONGEST_NAME));
}

int pfl_code_map_add(struct pfl_code_map *map, uint64_t start, uint64_t size, uint64_t time,
                     const char *name)
{
    if (!size || size > UINT32_MAX || (start | (start + size)) >= PFL_FIRST_SPARE_OFFSET)
        return 0;
    struct pfl_code_range function = {start, size, time, PFL_FIRST_SPARE_OFFSET + map->spare_used,
                                      .name = name};
    map->spare_used += size;
    return name && pfl_vector_push(&map->functions, function) ? 0 : -ENOMEM;
}

static void sort(pfl_code_ranges *ranges)
{
    pfl_vector_sort_by_key(ranges);
    uint64_t reach = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        struct pfl_code_range *range = &ranges->items[i];
        uint64_t end = range->start + range->size;
        range->overlaps = range->start < reach || (i + 1 < ranges->count && range[1].start < end);
        range->reach = reach = PFL_MAX(reach, end);
    }
}

static int list_reuses(struct pfl_code_map *map)
{
    map->reuses.count = map->by_offset.count = 0;
    for (size_t i = 0; i < map->functions.count; i++) {
        const struct pfl_code_range *function = &map->functions.items[i];
        if (!function->overlaps)
            continue;
        map->is_ambiguous |= i && function->start < function[-1].reach && !function->time &&
                             strcmp(function->name, function[-1].name) != 0;
        if (!pfl_vector_push(&map->reuses, *function) ||
            !pfl_vector_push(&map->by_offset, (struct pfl_spare_offset){function->offset, i}))
            return -ENOMEM;
    }
    pfl_vector_sort_by_key(&map->by_offset);
    return 0;
}

int pfl_code_map_index(struct pfl_code_map *map)
{
    bool has_grown = map->indexed < map->functions.count;
    map->indexed = map->functions.count;
    if (has_grown)
        sort(&map->functions);
    if (map->has_stored_reuses)
        sort(&map->reuses);
    return has_grown && !map->has_stored_reuses ? list_reuses(map) : 0;
}

void pfl_code_map_free(struct pfl_code_map *map)
{
    pfl_vector_free(&map->functions);
    pfl_vector_free(&map->reuses);
    pfl_vector_free(&map->by_offset);
    pfl_arena_free(&map->texts);
}

/* Of two functions with one time, the one that was added later has the higher offset. */
static bool is_later(const struct pfl_code_range *a, const struct pfl_code_range *b)
{
    return a->time != b->time ? a->time > b->time : a->offset > b->offset;
}

bool pfl_code_map_locate(const struct pfl_code_map *map, uint64_t *address,
                         struct pfl_validity *validity)
{
    const struct pfl_code_range *latest = NULL;
    for (size_t i = pfl_vector_count_up_to(&map->reuses, *address);
         i-- && map->reuses.items[i].reach > *address;) {
        const struct pfl_code_range *reuse = &map->reuses.items[i];
        if (*address - reuse->start >= reuse->size)
            continue;
        if (reuse->time > validity->time)
            validity->until = PFL_MIN(validity->until, reuse->time);
        else if (!latest || is_later(reuse, latest))
            latest = reuse;
    }
    if (latest) {
        validity->from = PFL_MAX(validity->from, latest->time);
        *address += latest->offset - latest->start;
    }
    return latest;
}

const struct pfl_code_range *pfl_code_map_find(const struct pfl_code_map *map, uint64_t offset,
                                               uint64_t *within)
{
    bool is_spare = offset >= PFL_FIRST_SPARE_OFFSET;
    size_t count = is_spare ? pfl_vector_count_up_to(&map->by_offset, offset)
                            : pfl_vector_count_up_to(&map->functions, offset);
    if (!count)
        return NULL;
    const struct pfl_code_range *function =
        &map->functions.items[is_spare ? map->by_offset.items[count - 1].function : count - 1];
    *within = offset - (is_spare ? function->offset : function->start);
    return *within < function->size && function->overlaps == is_spare ? function : NULL;
}
