#include "profile/builder.h"

#include "base/label_set.h"
#include "profile/caveats.h"

#include <errno.h>
#include <limits.h>

enum {
    FIRST_STACKS_AHEAD = 256, /* of the nodes, so that they are cleared in bulk */
};

void pfl_builder_free(struct pfl_builder *builder)
{
    pfl_vector_each (known, &builder->locations)
        pfl_map_free(known);
    pfl_vector_free(&builder->locations);
    pfl_node_index_free(&builder->nodes);
    pfl_vector_free(&builder->first_stacks);
    pfl_map_free(&builder->stacks);
}

struct pfl_profile_binary *pfl_builder_add_binary(struct pfl_builder *builder)
{
    struct perflet_profile *profile = builder->profile;
    struct pfl_profile_binary *binary = pfl_arena_allocate(&profile->arena, sizeof *binary);
    if (!binary || !pfl_vector_push(&builder->locations, (struct pfl_map){0}))
        return NULL;
    binary->position = profile->binaries.count;
    return pfl_vector_push(&profile->binaries, binary) ? binary : NULL;
}

uint32_t pfl_builder_location(struct pfl_builder *builder, struct pfl_location location,
                              uint64_t key)
{
    struct perflet_profile *profile = builder->profile;
    struct pfl_map *known = &builder->locations.items[location.binary->position];
    uint64_t number = pfl_map_get(known, key);
    if (!number && pfl_vector_push(&profile->locations, location) &&
        pfl_map_set(known, key, profile->locations.count))
        number = profile->locations.count;
    return (uint32_t)number;
}

/* Its index + 1, or 0 without memory. */
static uint32_t add_stack(struct perflet_profile *profile, struct pfl_stack stack)
{
    size_t count = profile->tallies.count;
    if (count >= INT_MAX || !pfl_vector_reserve(&profile->tallies, count + 1) ||
        !pfl_vector_push(&profile->stacks, stack))
        return 0;
    profile->tallies.items[profile->tallies.count++] = (struct pfl_tally){0};
    return (uint32_t)count + 1;
}

int pfl_builder_intern(struct pfl_builder *builder, struct pfl_stack stack)
{
    size_t known = builder->first_stacks.count;
    if (stack.node >= known) {
        size_t count = (size_t)stack.node + FIRST_STACKS_AHEAD;
        if (!pfl_vector_reserve(&builder->first_stacks, count))
            return -ENOMEM;
        memset(builder->first_stacks.items + known, 0, (count - known) * sizeof(uint32_t));
        builder->first_stacks.count = count;
    }
    uint32_t *first = &builder->first_stacks.items[stack.node];
    *first = *first ?: add_stack(builder->profile, stack);
    if (!*first || builder->profile->stacks.items[*first - 1].key == stack.key)
        return *first ? (int)(*first - 1) : -ENOMEM;

    uint64_t both = (uint64_t)stack.key << 32 | stack.node;
    uint64_t number = pfl_map_get(&builder->stacks, both);
    if (!number && (number = add_stack(builder->profile, stack)) &&
        !pfl_map_set(&builder->stacks, both, number))
        return -ENOMEM;
    return number ? (int)(number - 1) : -ENOMEM;
}

int pfl_builder_key(struct pfl_builder *builder, struct pfl_stack_key *key, size_t *depth)
{
    if (key->inference && (builder->profile->flags & PERFLET_PROFILE_EXACT)) {
        *depth = PFL_MIN(key->exact_depth, *depth);
        key->truncation = key->truncation ? key->truncation : PERFLET_TRUNCATION_INFERRED;
    }
    struct pfl_pool *keys = &builder->profile->keys;
    if (keys->entries.count &&
        memcmp(keys->entries.items[builder->last_key].bytes, key, sizeof *key) == 0)
        return (int)builder->last_key;
    int number = pfl_pool_add(keys, key, sizeof *key);
    builder->last_key = (uint32_t)PFL_MAX(number, 0);
    return number;
}

int pfl_builder_stack(struct pfl_builder *builder, struct pfl_stack_key key,
                      const uint32_t *locations, size_t depth)
{
    size_t kept = depth;
    int number = pfl_builder_key(builder, &key, &kept);
    struct pfl_node_path path = {locations + (depth - kept), (uint32_t)kept, 0};
    if (number < 0 || pfl_node_index_intern(&builder->nodes, builder->profile, &path, 1) < 0)
        return -ENOMEM;
    return pfl_builder_intern(builder, (struct pfl_stack){path.node, (uint32_t)number});
}

int pfl_builder_label(struct pfl_builder *builder, struct pfl_stack_key *key, const char *set)
{
    size_t size = pfl_label_set_size(set);
    int number = size ? pfl_pool_add(&builder->profile->label_sets, set, size) : -1;
    key->labels = (uint32_t)(number + 1);
    return size && number < 0 ? -ENOMEM : 0;
}

struct pfl_wait_tally *pfl_builder_waits(struct pfl_builder *builder, size_t stack)
{
    struct perflet_profile *profile = builder->profile;
    while (profile->waits.count <= stack)
        if (!pfl_vector_push(&profile->waits, (struct pfl_wait_tally){0}))
            return NULL;
    return &profile->waits.items[stack];
}

/* Waits that were summed are of about one length. */
static bool count_wait(struct pfl_builder *builder, struct pfl_moment moment)
{
    size_t event = pfl_profile_key(builder->profile, moment.stack)->event;
    if (!pfl_is_off_cpu(builder->profile->summaries.items[event].event))
        return true;
    struct pfl_wait_tally *waits = pfl_builder_waits(builder, moment.stack);
    if (!waits)
        return false;
    bool goes_on = waits->last_length && !moment.more_samples &&
                   moment.time - moment.period == waits->last_end;
    waits->sequels += goes_on;
    waits->last_length =
        (goes_on ? waits->last_length : 0) + moment.period / ((uint64_t)moment.more_samples + 1);
    waits->last_end = moment.time;
    waits->longest = PFL_MAX(waits->longest, waits->last_length);
    return true;
}

int pfl_builder_count(struct pfl_builder *builder, struct pfl_moment moment)
{
    struct perflet_profile *profile = builder->profile;
    if (profile->has_waits && !count_wait(builder, moment))
        return -ENOMEM;
    profile->tallies.items[moment.stack].samples += (uint64_t)moment.more_samples + 1;
    profile->tallies.items[moment.stack].period += moment.period;
    if (profile->flags & PERFLET_PROFILE_TIMES)
        pfl_moments_put(&profile->moments, &builder->last_moment, moment);
    return profile->moments.failed ? -ENOMEM : 0;
}

/* For the frames of any stack. */
static int make_room(struct perflet_profile *profile, size_t deepest)
{
    size_t most_frames = 1; /* of a location */
    pfl_vector_each (location, &profile->locations) {
        size_t count = 0;
        for (const struct perflet_frame *frame = location->frame; frame;
             frame = frame->inlined_into)
            count++;
        most_frames = PFL_MAX(most_frames, count);
    }
    size_t room;
    return !__builtin_mul_overflow(deepest, most_frames, &room) &&
                   pfl_vector_reserve(&profile->current_frames, room)
               ? 0
               : -ENOMEM;
}

int pfl_builder_finish(struct pfl_builder *builder)
{
    struct perflet_profile *profile = builder->profile;
    pfl_builder_free(builder);
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct pfl_stack_key *key = pfl_profile_key(profile, i);
        struct perflet_summary *summary = &profile->summaries.items[key->event];
        summary->samples += profile->tallies.items[i].samples;
        summary->period += profile->tallies.items[i].period;
        pfl_summary_count(summary, key, profile->tallies.items[i].samples);
    }

    uint64_t losses[PFL_LOSS_KINDS] = {0};
    pfl_vector_each (loss, &profile->losses)
        losses[loss->kind] += loss->count;
    pfl_vector_each (summary, &profile->summaries) {
        summary->lost = losses[PFL_LOSS_LOST];
        summary->dropped = losses[PFL_LOSS_DROPPED];
        summary->throttles = losses[PFL_LOSS_THROTTLED];
        summary->unsampled = profile->cpu_time.unsampled;
        summary->start = profile->origin;
        summary->duration = profile->duration;
    }
    int result = pfl_caveats_of_profile(profile, NULL, NULL, &profile->caveats);
    return result < 0 ? result : make_room(profile, builder->nodes.deepest);
}
