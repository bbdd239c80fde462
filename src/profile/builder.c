#include "profile/builder.h"

#include <errno.h>
#include <limits.h>

enum {
    MOST_SIGNATURES = 1 << 17,
};

void pfl_builder_free(struct pfl_builder *builder)
{
    pfl_vector_each (known, &builder->locations)
        pfl_map_free(known);
    pfl_vector_free(&builder->locations);
    pfl_map_free(&builder->nodes);
    pfl_map_free(&builder->stacks);
    pfl_map_free(&builder->signatures);
    pfl_pool_free(&builder->variants);
    memset(builder->recent, 0, sizeof builder->recent);
    builder->last_variant = 0;
    builder->last_moment = (struct pfl_moment){0};
    builder->last_depth = 0;
}

/* The location's index + 1, or 0 without memory. */
static uint64_t intern_location(struct pfl_builder *builder, struct pfl_location location)
{
    struct perflet_profile *profile = builder->profile;
    while (builder->locations.count <= location.binary->index)
        if (!pfl_vector_push(&builder->locations, (struct pfl_map){0}))
            return 0;

    struct pfl_map *known = &builder->locations.items[location.binary->index];
    uint64_t number = pfl_map_get(known, location.offset);
    if (!number && pfl_vector_push(&profile->locations, location) &&
        pfl_map_set(known, location.offset, profile->locations.count))
        number = profile->locations.count;
    return number;
}

static uint64_t locate(struct pfl_builder *builder, const struct pfl_space *space,
                       struct pfl_code_address at)
{
    struct pfl_binaries *binaries = &builder->profile->binaries;
    const struct pfl_mapping *mapping = at.in_kernel ? NULL : pfl_space_find(space, at.address);
    if (at.in_kernel && !builder->kernel)
        builder->kernel = pfl_binaries_get(binaries, PFL_KERNEL_PATH, NULL);
    struct pfl_location location = {
        .offset = at.address - (mapping ? mapping->bias : 0),
        .binary = mapping        ? mapping->binary
                  : at.in_kernel ? builder->kernel
                                 : pfl_binaries_get(binaries, PFL_UNKNOWN_PATH, NULL),
    };
    return location.binary ? intern_location(builder, location) : 0;
}

static inline uint32_t locate_quickly(struct pfl_builder *builder, const struct pfl_space *space,
                                      struct pfl_code_address at)
{
    uint64_t version = at.in_kernel ? UINT64_MAX : space->version;
    struct pfl_recent_location *recent =
        &builder->recent[pfl_hash(at.address) % PFL_COUNT(builder->recent)];
    if (recent->address != at.address || recent->version != version || !recent->number)
        *recent =
            (struct pfl_recent_location){at.address, version, (uint32_t)locate(builder, space, at)};
    return recent->number;
}

/* The node's number, or 0 without memory. */
static uint32_t intern_node(struct pfl_builder *builder, uint32_t parent, uint64_t location_number)
{
    struct perflet_profile *profile = builder->profile;
    uint64_t key = (uint64_t)parent << 32 | location_number;
    uint64_t number = pfl_map_get(&builder->nodes, key);
    if (!number && location_number &&
        pfl_vector_push(&profile->nodes,
                        (struct pfl_node){parent, (uint32_t)location_number - 1}) &&
        pfl_map_set(&builder->nodes, key, profile->nodes.count))
        number = profile->nodes.count;
    return (uint32_t)number;
}

/* The node of the first `depth` of the builder's addresses, or 0 without memory. */
static uint32_t intern_stack(struct pfl_builder *builder, const struct pfl_space *space,
                             size_t depth)
{
    size_t shared = space->version == builder->last_version ? builder->last_depth : 0;
    uint32_t node = 0;

    for (size_t level = 0; level < depth; level++) {
        struct pfl_code_address at = builder->addresses[depth - 1 - level];
        if (level >= shared || at.address != builder->last[level].address ||
            at.in_kernel != builder->last[level].in_kernel) {
            shared = 0;
            builder->last[level] = at;
            builder->last_nodes[level] =
                intern_node(builder, node, locate_quickly(builder, space, at));
        }
        node = builder->last_nodes[level];
        if (!node)
            return 0;
    }
    builder->last_version = space->version;
    builder->last_depth = depth;
    return node;
}

/* Puts the addresses of a chain's first `count` entries into the builder, and counts them. */
static size_t read_chain(struct pfl_builder *builder, const uint64_t *entries, size_t count)
{
    size_t depth = 0;
    bool in_kernel = false;
    bool is_return = false;
    for (size_t i = 0; i < count; i++) {
        bool is_marker = entries[i] >= (uint64_t)PERF_CONTEXT_MAX;
        if (is_marker)
            in_kernel = entries[i] != (uint64_t)PERF_CONTEXT_USER;
        else
            builder->addresses[depth++] =
                (struct pfl_code_address){entries[i] - is_return, in_kernel};
        is_return = !is_marker;
    }
    return depth;
}

/* The stack's index, or -ENOMEM. */
static int intern_key(struct pfl_builder *builder, const struct pfl_stack_key *key)
{
    struct perflet_profile *profile = builder->profile;
    struct pfl_stack_key variant = *key;
    variant.node = 0;
    if (!builder->last_variant ||
        memcmp(builder->variants.entries.items[builder->last_variant - 1].bytes, &variant,
               sizeof variant) != 0) {
        int number = pfl_pool_add(&builder->variants, &variant, sizeof variant);
        if (number < 0)
            return number;
        builder->last_variant = (uint32_t)number + 1;
    }

    uint64_t both = (uint64_t)builder->last_variant << 32 | key->node;
    uint64_t number = pfl_map_get(&builder->stacks, both);
    size_t count = profile->tallies.count;
    if (!number && count < INT_MAX && pfl_vector_reserve(&profile->tallies, count + 1) &&
        pfl_vector_reserve(&profile->stack_keys, count + 1) &&
        pfl_map_set(&builder->stacks, both, count + 1)) {
        profile->stack_keys.items[count] = *key;
        profile->tallies.items[count] = (struct pfl_tally){0};
        number = profile->stack_keys.count = ++profile->tallies.count;
    }
    return number ? (int)(number - 1) : -ENOMEM;
}

/* `index` is a stack's, or the failure to get one. */
static int tally(struct pfl_builder *builder, int index, size_t event, struct pfl_moment moment)
{
    struct perflet_profile *profile = builder->profile;
    if (index < 0)
        return index;
    profile->tallies.items[index].samples++;
    profile->tallies.items[index].period += moment.period;
    profile->summaries.items[event].samples++;
    profile->summaries.items[event].period += moment.period;

    moment.stack = (uint32_t)index;
    if (profile->flags & PERFLET_PROFILE_TIMES)
        pfl_moments_put(&profile->moments, &builder->last_moment, moment);
    return profile->moments.failed ? -ENOMEM : 0;
}

int pfl_builder_add(struct pfl_builder *builder, const struct pfl_replayed *sample, uint64_t time)
{
    struct perflet_profile *profile = builder->profile;
    const struct perflet_record *record = sample->record;
    struct perflet_callchain chain = sample->chain;
    struct pfl_status status = sample->status;
    pfl_trust_count(&builder->trust, status, &profile->summaries.items[record->event]);

    struct pfl_stack_key key = {.pid = record->pid, .tid = record->tid};
    key.event = (uint32_t)record->event;
    key.truncation = (uint16_t)status.truncation;
    key.wait = (uint16_t)status.wait;
    key.exact_depth = UINT32_MAX;
    memcpy(key.comm, sample->thread->comm, sizeof key.comm);
    if (status.inference)
        key.exact_depth =
            (uint32_t)read_chain(builder, chain.ips, (size_t)PFL_MIN(status.exact_count, chain.nr));

    size_t depth = read_chain(builder, chain.ips, (size_t)chain.nr);
    if (status.inference && (profile->flags & PERFLET_PROFILE_EXACT)) {
        depth = key.exact_depth;
        key.truncation = key.truncation ? key.truncation : PERFLET_TRUNCATION_INFERRED;
    }
    key.node = intern_stack(builder, sample->thread->space, depth);
    if (depth && !key.node)
        return -ENOMEM;
    int index = intern_key(builder, &key);

    /* Without memory the stack is only found again. */
    if (builder->signatures.count == MOST_SIGNATURES)
        pfl_map_free(&builder->signatures);
    if (sample->signature && index >= 0)
        pfl_map_set(&builder->signatures, sample->signature,
                    (uint64_t)(index + 1) << 32 | (uint64_t)status.inference << 8 |
                        (uint8_t)status.truncation);
    return tally(builder, index, key.event,
                 (struct pfl_moment){.time = time, .period = sample->period});
}

int pfl_builder_repeat(struct pfl_builder *builder, const struct pfl_replayed *sample,
                       uint64_t time)
{
    uint64_t known = pfl_map_get(&builder->signatures, sample->signature);
    size_t event = sample->record->event;
    if (!known)
        return -ENOENT;
    pfl_trust_count(
        &builder->trust,
        (struct pfl_status){.truncation = (uint8_t)known, .inference = (uint8_t)(known >> 8)},
        &builder->profile->summaries.items[event]);
    return tally(builder, (int)(known >> 32) - 1, event,
                 (struct pfl_moment){.time = time, .period = sample->period});
}

/* The node that one of `old` has become, or 0 without memory. `moved` remembers them. */
static uint32_t move_node(struct pfl_builder *builder, const struct perflet_profile *old,
                          uint32_t *moved, uint32_t node)
{
    size_t count = 0;
    for (; node && !moved[node]; node = old->nodes.items[node - 1].parent)
        builder->last_nodes[count++] = node;
    for (uint32_t parent = moved[node]; count--;) {
        node = builder->last_nodes[count];
        struct pfl_location location = old->locations.items[old->nodes.items[node - 1].location];
        parent = moved[node] = intern_node(builder, parent, intern_location(builder, location));
        if (!parent)
            return 0;
    }
    return moved[node];
}

static int move_sample(struct pfl_builder *builder, const struct perflet_profile *old,
                       uint32_t *moved, struct pfl_moment moment)
{
    struct pfl_stack_key key = *pfl_profile_key(old, moment.stack);
    if (key.node && !(key.node = move_node(builder, old, moved, key.node)))
        return -ENOMEM;
    pfl_summary_count(&builder->profile->summaries.items[key.event], &key, 1);
    return tally(builder, intern_key(builder, &key), key.event, moment);
}

int pfl_builder_forget(struct pfl_builder *builder, uint64_t time)
{
    struct perflet_profile *profile = builder->profile;
    uint32_t *moved = calloc(profile->nodes.count + 1, sizeof *moved);
    if (!moved)
        return -ENOMEM;

    struct perflet_profile old = *profile;
    profile->moments = (struct pfl_buffer){0};
    memset(&profile->stack_keys, 0, sizeof profile->stack_keys);
    memset(&profile->tallies, 0, sizeof profile->tallies);
    memset(&profile->nodes, 0, sizeof profile->nodes);
    memset(&profile->locations, 0, sizeof profile->locations);
    pfl_vector_each (summary, &profile->summaries)
        *summary = (struct perflet_summary){.event = summary->event};
    pfl_builder_free(builder);

    int result = 0;
    struct pfl_cursor moments = pfl_cursor_over(old.moments.bytes, old.moments.size);
    for (struct pfl_moment moment = {0}; result == 0 && pfl_moments_next(&moments, &moment);)
        if (moment.time >= time)
            result = move_sample(builder, &old, moved, moment);
    pfl_profile_drop_stacks(&old);
    free(moved);
    return result;
}
