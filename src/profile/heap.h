/* The sampled blocks of a profile over time, and the size of the heap that they add up to. */
#ifndef PFL_PROFILE_HEAP_H
#define PFL_PROFILE_HEAP_H

#include "base/vector.h"

/* Times count from the profile's origin. */
struct pfl_block {
    uint64_t born;
    uint64_t ended; /* by a free or with its process; else UINT64_MAX */
    uint64_t bytes;
    bool is_freed;
};

struct pfl_heap_size {
    uint64_t time, bytes;
};

/* All zeros is that of a profile without any, or of a merged one. */
struct pfl_heap {
    PFL_VECTOR(struct pfl_block) blocks; /* with PERFLET_PROFILE_TIMES; in order of birth */
    struct pfl_heap_size peak;           /* in the profile's range */
};

typedef PFL_VECTOR(struct pfl_heap_size) pfl_heap_sizes;

/* Lists the size at `from`, and after each change up to `until`. False without memory. */
bool pfl_heap_trace(const struct pfl_heap *heap, uint64_t from, uint64_t until,
                    pfl_heap_sizes *sizes);

#endif
