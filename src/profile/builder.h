/* Adds stacks and their samples to a profile, so that equal ones are kept once. */
#ifndef PFL_PROFILE_BUILDER_H
#define PFL_PROFILE_BUILDER_H

#include "base/tree_index.h"
#include "profile/moments.h"
#include "profile/profile.h"

/* Starts as all zeros but for `profile`. It is large. Failures are -ENOMEM. */
struct pfl_builder {
    struct perflet_profile *profile;
    PFL_VECTOR(struct pfl_map) locations; /* by binary, then key; to the number */
    struct pfl_tree_index nodes;          /* whose keys are numbers of locations */
    PFL_VECTOR(uint32_t) first_stacks;    /* by node: the index + 1 of one that ends there, or 0 */
    struct pfl_map stacks;                /* the others, by key and node; to the index + 1 */
    uint32_t last_key;
    struct pfl_moment last_moment;

    /* The last path, outermost first. The next one mostly starts the same way. */
    size_t last_depth;
    uint32_t last_locations[PFL_DEEPEST_STACK];
    uint32_t last_nodes[PFL_DEEPEST_STACK];
};

/* Lets go of the indexes. The profile keeps its stacks. */
void pfl_builder_free(struct pfl_builder *builder);

/* Adds a binary that is all zeros but for its position. NULL without memory. */
struct pfl_profile_binary *pfl_builder_add_binary(struct pfl_builder *builder);

/*
 * The number of a location, which is its index + 1; or 0 without memory. `key` tells it from the
 * others of its binary.
 */
uint32_t pfl_builder_location(struct pfl_builder *builder, struct pfl_location location,
                              uint64_t key);

/* Stores the node at the end of a path of such numbers, outermost first. */
int pfl_builder_node(struct pfl_builder *builder, const uint32_t *locations, size_t depth,
                     uint32_t *node);

/* The number of a key in the profile's pool. */
int pfl_builder_key(struct pfl_builder *builder, const struct pfl_stack_key *key);

/* The index of the stack with this key and path. PERFLET_PROFILE_EXACT is applied here. */
int pfl_builder_stack(struct pfl_builder *builder, struct pfl_stack_key key,
                      const uint32_t *locations, size_t depth);

/* Gives a key the number of a set of labels, which may be NULL. */
int pfl_builder_label(struct pfl_builder *builder, struct pfl_stack_key *key, const char *set);

/* The tally of a stack's waits. NULL without memory. */
struct pfl_wait_tally *pfl_builder_waits(struct pfl_builder *builder, size_t stack);

/* Counts the samples of a moment. */
int pfl_builder_count(struct pfl_builder *builder, struct pfl_moment moment);

/* Once every location has its frame: works out the profile's summaries and caveats. */
int pfl_builder_finish(struct pfl_builder *builder);

#endif
