/* Adds samples up into a profile's tree. Failures are -ENOMEM. */
#ifndef PFL_PROFILE_BUILDER_H
#define PFL_PROFILE_BUILDER_H

#include "profile/moments.h"
#include "profile/profile.h"
#include "profile/replay.h"
#include "profile/trust.h"

struct pfl_code_address {
    uint64_t address; /* inside the instruction: a return address has one taken off */
    bool in_kernel;
};

struct pfl_recent_location {
    uint64_t address, version; /* of the space */
    uint32_t number;
};

/* Starts as all zeros but for `profile`, which has a summary for each event. It is large. */
struct pfl_builder {
    struct perflet_profile *profile;
    struct pfl_trust trust;
    PFL_VECTOR(struct pfl_map) locations; /* by binary, then offset; to the index + 1 */
    struct pfl_map nodes;                 /* by parent and location */
    struct pfl_pool variants;             /* of keys, without their node */
    struct pfl_map stacks;                /* by variant and node; to the index + 1 */
    struct pfl_map signatures; /* to the index + 1 of a stack, with its status in the low half */
    uint32_t last_variant;     /* its number + 1 */
    struct pfl_recent_location recent[1 << 13];
    struct pfl_moment last_moment;
    struct pfl_binary *kernel;

    /* The last stack, outermost first. The next one mostly starts the same way. */
    uint64_t last_version;
    size_t last_depth;
    struct pfl_code_address last[PFL_RECORD_LARGEST / 8];
    uint32_t last_nodes[PFL_RECORD_LARGEST / 8];
    struct pfl_code_address addresses[PFL_RECORD_LARGEST / 8];
};

/* Lets go of the indexes. The profile keeps its stacks. */
void pfl_builder_free(struct pfl_builder *builder);

int pfl_builder_add(struct pfl_builder *builder, const struct pfl_replayed *sample, uint64_t time);

/* Adds a sample if one with its signature was added before, else fails with -ENOENT. */
int pfl_builder_repeat(struct pfl_builder *builder, const struct pfl_replayed *sample,
                       uint64_t time);

/* Builds a profile that has times anew, from only the samples at or after `time`. */
int pfl_builder_forget(struct pfl_builder *builder, uint64_t time);

#endif
