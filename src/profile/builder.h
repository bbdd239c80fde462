/* Adds stacks and their samples to a profile, so that equal ones are kept once. */
#ifndef PFL_PROFILE_BUILDER_H
#define PFL_PROFILE_BUILDER_H

#include "profile/moments.h"
#include "profile/node_index.h"

/* Starts as all zeros but for `profile`. It is large. Failures are -ENOMEM. */
struct pfl_builder {
    struct perflet_profile *profile;
    PFL_VECTOR(struct pfl_map) locations; /* by binary, then key; to the number */
    struct pfl_node_index nodes;
    PFL_VECTOR(uint32_t) first_stacks; /* by node: the index + 1 of one that ends there, or 0 */
    struct pfl_map stacks;             /* the others, by key and node; to the index + 1 */
    uint32_t last_key;
    struct pfl_moment last_moment;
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

/*
 * The number of a key in the profile's pool. With PERFLET_PROFILE_EXACT it may be that of a
 * truncated stack, and `*depth` then shrinks to the innermost frames that are left.
 */
int pfl_builder_key(struct pfl_builder *builder, struct pfl_stack_key *key, size_t *depth);

/* The index of a stack, which is added if it is new. */
int pfl_builder_intern(struct pfl_builder *builder, struct pfl_stack stack);

/* Does both, for a path of locations' numbers, outermost first. */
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
