/* Turns frames into the places of <perflet/samples.h>, naming each when it is first met. */
#ifndef PFL_SINK_PLACES_H
#define PFL_SINK_PLACES_H

#include "names/cache.h"
#include "sample/sample.h"

#include <perflet/samples.h>

struct pfl_kernel_module {
    uint64_t start, end;
    const char *name;
};

/* Starts as all zeros but for `names`. It is large. */
struct pfl_place_table {
    struct pfl_name_cache *names; /* or NULL, for places without frames */

    PFL_VECTOR(struct pfl_kernel_module) modules;
    bool modules_are_sorted;
    struct pfl_pool module_names;

    struct pfl_pool keys;
    PFL_VECTOR(struct perflet_place *) list; /* one for each key */
    struct pfl_arena arena;
    struct pfl_recent_place {
        struct pfl_code_address frame;
        const struct perflet_place *place;
    } recent[1 << 14];
};

void pfl_place_table_free(struct pfl_place_table *places);

/* Frees the places so far, which refer to binaries and to the cache's frames. */
void pfl_place_table_clear(struct pfl_place_table *places);

/* Takes note of a mapping in the kernel. Returns 0 or -ENOMEM. */
int pfl_place_table_add_module(struct pfl_place_table *places, const struct perflet_mmap *mapping);

/* The module at an address, or NULL. */
const struct pfl_kernel_module *pfl_place_table_module(struct pfl_place_table *places,
                                                       uint64_t address);

/* The place of a frame at some time, which matters for generated code. NULL without memory. */
const struct perflet_place *pfl_place_table_look_up(struct pfl_place_table *places,
                                                    struct pfl_code_address frame, uint64_t time);

/* The place that stands for `folded`, which is in `binary`, when `caller` called it. NULL without
 * memory. */
const struct perflet_place *pfl_place_table_choose(struct pfl_place_table *places,
                                                   struct pfl_binary *binary,
                                                   const struct perflet_place *folded,
                                                   const struct perflet_place *caller);

/* Like pfl_place_table_look_up(), but quicker. Only for a frame whose address was never reused. */
static inline const struct perflet_place *pfl_place_table_get(struct pfl_place_table *places,
                                                              struct pfl_code_address frame)
{
    struct pfl_recent_place *recent =
        &places->recent[pfl_hash(frame.offset + frame.is_return) % PFL_COUNT(places->recent)];
    if (recent->frame.offset != frame.offset || recent->frame.binary != frame.binary ||
        recent->frame.is_return != frame.is_return || !recent->place)
        *recent = (struct pfl_recent_place){frame, pfl_place_table_look_up(places, frame, 0)};
    return recent->place;
}

#endif
