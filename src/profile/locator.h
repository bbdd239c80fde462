/* Turns the addresses of a replay into places, naming each when it is first met. */
#ifndef PFL_PROFILE_LOCATOR_H
#define PFL_PROFILE_LOCATOR_H

#include "profile/replay.h"
#include "symbol/resolver.h"

#include <perflet/samples.h>

enum pfl_address_flag {
    PFL_ADDRESS_IN_KERNEL = 1 << 0,
    PFL_ADDRESS_IS_RETURN = 1 << 1, /* and so is named by the byte before it */
    PFL_ADDRESS_IN_GUEST = 1 << 2,
};

struct pfl_module {
    uint64_t start, end;
    const char *name;
};

struct pfl_recent_place {
    uint64_t address;
    uint64_t context; /* the version of the address space, and the flags */
    const struct perflet_place *place;
};

/* Starts as all zeros but for the first part. */
struct pfl_locator {
    struct pfl_binaries *binaries;
    struct pfl_notices *notices;
    struct pfl_resolver_options options;
    bool wants_names;

    struct pfl_name_set names;
    struct pfl_map resolvers; /* by the binary's index */
    PFL_VECTOR(struct pfl_module) modules;
    bool modules_are_sorted;
    struct pfl_pool keys, strings;
    PFL_VECTOR(struct perflet_place *) list; /* one for each key */
    struct pfl_arena arena;
    struct pfl_recent_place recent[1 << 14];
};

/* Takes note of a mapping in the kernel. Returns 0 or -ENOMEM. */
int pfl_locator_add_module(struct pfl_locator *locator, const struct perflet_mmap *mapping);

/* The module at an address, or NULL. */
const struct pfl_module *pfl_locator_module(struct pfl_locator *locator, uint64_t address);

const struct perflet_place *pfl_locator_look_up(struct pfl_locator *locator,
                                                const struct pfl_space *space, uint64_t address,
                                                unsigned flags);

/* NULL without memory. */
static inline const struct perflet_place *pfl_locator_get(struct pfl_locator *locator,
                                                          const struct pfl_space *space,
                                                          uint64_t address, unsigned flags)
{
    uint64_t context = (flags & PFL_ADDRESS_IN_KERNEL ? 0 : space->version) << 3 | flags;
    struct pfl_recent_place *recent =
        &locator->recent[pfl_hash(address + context) % PFL_COUNT(locator->recent)];
    if (recent->address != address || recent->context != context || !recent->place)
        *recent = (struct pfl_recent_place){address, context,
                                            pfl_locator_look_up(locator, space, address, flags)};
    return recent->place;
}

void pfl_locator_free(struct pfl_locator *locator);

#endif
