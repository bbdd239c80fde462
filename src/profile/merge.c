#include "profile/merge.h"

#include "base/error.h"
#include "binary/provider.h"
#include "profile/builder.h"

struct merger {
    struct pfl_builder builder;
    struct pfl_pool binaries; /* identity and path, by position */
    pfl_frame_list frames;
    uint32_t path[PFL_DEEPEST_STACK];

    /* What the parts of the profile at hand have become: a number or an index + 1, or 0. */
    const struct perflet_profile *part;
    uint32_t *events, *locations, *stacks;
    struct pfl_profile_binary **binaries_of_part;
};

/* NULL without memory. */
static struct pfl_profile_binary *move_binary(struct merger *merger,
                                              const struct pfl_profile_binary *old)
{
    struct perflet_profile *profile = merger->builder.profile;
    struct {
        struct pfl_identity identity;
        char path[PATH_MAX];
    } key;
    size_t length = strnlen(old->path, sizeof key.path);
    key.identity = old->identity;
    memcpy(key.path, old->path, length);
    int number = pfl_pool_add(&merger->binaries, &key, sizeof key.identity + length);
    if (number < 0 || (size_t)number < profile->binaries.count)
        return number < 0 ? NULL : profile->binaries.items[number];

    struct pfl_profile_binary *binary = pfl_builder_add_binary(&merger->builder);
    if (!binary)
        return NULL;
    *binary = *old;
    binary->position = (size_t)number;
    binary->names = pfl_name_table_create(old->path, old->names->flags);
    binary->path = binary->names ? binary->names->path : NULL;
    return binary->names ? binary : NULL;
}

static bool move_string(struct pfl_name_table *table, const char **text)
{
    return !*text || (*text = pfl_pool_string(&table->strings, *text));
}

/* NULL without memory. */
static const struct perflet_frame *move_frames(struct merger *merger, struct pfl_name_table *table,
                                               const struct perflet_frame *innermost)
{
    merger->frames.count = 0;
    for (const struct perflet_frame *old = innermost; old; old = old->inlined_into) {
        struct perflet_frame frame = *old;
        if (!move_string(table, &frame.function) || !move_string(table, &frame.file) ||
            !move_string(table, &frame.signature) || !move_string(table, &frame.declaration) ||
            !pfl_vector_push(&merger->frames, frame))
            return NULL;
    }
    return pfl_name_table_add(table, innermost->offset, merger->frames.items, merger->frames.count);
}

/* 0 without memory. One offset may have a name in one profile, and none or another in the next. */
static uint32_t move_location(struct merger *merger, const struct pfl_location *old)
{
    struct pfl_profile_binary **binary = &merger->binaries_of_part[old->binary->position];
    if (!*binary && !(*binary = move_binary(merger, old->binary)))
        return 0;
    const char *function = old->frame->function;
    const char *signature = old->frame->signature ?: "";
    uint64_t name = pfl_hash_bytes(function, strlen(function)) +
                    pfl_hash(pfl_hash_bytes(signature, strlen(signature)) + old->frame->flags);
    uint32_t number = pfl_builder_location(
        &merger->builder, (struct pfl_location){old->offset, *binary, NULL}, old->offset ^ name);
    struct pfl_location *location =
        number ? &merger->builder.profile->locations.items[number - 1] : NULL;
    if (location && !location->frame)
        location->frame = move_frames(merger, (*binary)->names, old->frame);
    return location && location->frame ? number : 0;
}

/* The stack's new index, or -ENOMEM. */
static int move_stack(struct merger *merger, size_t stack)
{
    if (merger->stacks[stack])
        return (int)merger->stacks[stack] - 1;
    const struct perflet_profile *part = merger->part;
    struct perflet_profile *profile = merger->builder.profile;
    struct pfl_stack_key key = *pfl_profile_key(part, stack);
    size_t depth = pfl_profile_unroll(part, pfl_profile_node(part, stack), merger->path);
    for (size_t i = 0; i < depth; i++) {
        uint32_t *moved = &merger->locations[merger->path[i] - 1];
        if (!*moved)
            *moved = move_location(merger, &part->locations.items[merger->path[i] - 1]);
        merger->path[i] = *moved;
    }

    const char *line = pfl_profile_command_line(part, &key);
    int line_number = line ? pfl_pool_add(&profile->command_lines, line, strlen(line)) : -1;
    if ((line && line_number < 0) ||
        pfl_builder_label(&merger->builder, &key, pfl_profile_labels(part, &key)) < 0)
        return -ENOMEM;
    key.command_line = (uint32_t)(line_number + 1);
    key.event = merger->events[key.event] - 1;
    key.cpu = profile->flags & PERFLET_PROFILE_CPUS ? key.cpu : UINT32_MAX;
    int index = pfl_builder_stack(&merger->builder, key, merger->path, depth);
    merger->stacks[stack] = (uint32_t)PFL_MAX(index + 1, 0);
    return index;
}

static int move_events(struct merger *merger)
{
    struct perflet_profile *profile = merger->builder.profile;
    for (size_t i = 0; i < merger->part->summaries.count; i++) {
        const struct perflet_summary *old = &merger->part->summaries.items[i];

        /* A profile may have two events of one name, which stay apart. */
        size_t index = 0;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(merger->part->summaries.items[earlier].event->name, old->event->name) == 0)
                index = merger->events[earlier];
        while (index < profile->summaries.count &&
               strcmp(profile->summaries.items[index].event->name, old->event->name) != 0)
            index++;
        if (index == profile->summaries.count) {
            struct perflet_event event = *old->event;
            event.leader = event.leader < i ? merger->events[event.leader] - 1 : index;
            if (pfl_profile_add_event(profile, &event) < 0)
                return -ENOMEM;
        }
        merger->events[i] = (uint32_t)index + 1;
    }
    return 0;
}

static int move_samples(struct merger *merger, uint64_t since)
{
    const struct perflet_profile *part = merger->part;
    struct perflet_profile *profile = merger->builder.profile;
    bool by_moments = since || (profile->flags & PERFLET_PROFILE_TIMES);
    for (size_t i = 0; !by_moments && i < part->tallies.count; i++) {
        int index = move_stack(merger, i);
        if (index < 0)
            return index;
        profile->tallies.items[index].samples += part->tallies.items[i].samples;
        profile->tallies.items[index].period += part->tallies.items[i].period;
        if (i >= part->waits.count)
            continue;
        struct pfl_wait_tally *waits = pfl_builder_waits(&merger->builder, (size_t)index);
        if (!waits)
            return -ENOMEM;
        waits->sequels += part->waits.items[i].sequels;
        waits->longest = PFL_MAX(waits->longest, part->waits.items[i].longest);
    }

    struct pfl_cursor moments = pfl_cursor_over(part->moments.bytes, part->moments.size);
    for (struct pfl_moment old = {0}; by_moments && pfl_moments_next(&moments, &old);) {
        uint64_t time = part->origin + old.time;
        int index = time >= since ? move_stack(merger, old.stack) : 0;
        if (time >= since && index >= 0)
            index = pfl_builder_count(&merger->builder,
                                      (struct pfl_moment){time - profile->origin, old.period,
                                                          (uint32_t)index, old.more_samples});
        if (index < 0)
            return index;
    }

    pfl_vector_each (loss, &part->losses) {
        uint64_t time = part->origin + loss->time;
        if (time >= since &&
            !pfl_vector_push(&profile->losses,
                             (struct pfl_loss){time - profile->origin, loss->count, loss->kind}))
            return -ENOMEM;
    }
    return 0;
}

static int add_part(struct merger *merger, const struct perflet_profile *part, uint64_t since)
{
    merger->part = part;
    merger->events = calloc(part->summaries.count + part->locations.count + part->tallies.count + 1,
                            sizeof(uint32_t));
    merger->binaries_of_part = calloc(part->binaries.count + 1, sizeof *merger->binaries_of_part);
    int result = merger->events && merger->binaries_of_part ? 0 : -ENOMEM;
    if (result == 0) {
        merger->locations = merger->events + part->summaries.count;
        merger->stacks = merger->locations + part->locations.count;
        result = move_events(merger);
    }
    if (result == 0)
        result = move_samples(merger, since);
    struct pfl_cpu_time *time = &merger->builder.profile->cpu_time;
    time->cause = part->cpu_time.unsampled > time->unsampled ? part->cpu_time.cause : time->cause;
    time->used += part->cpu_time.used;
    time->unsampled += part->cpu_time.unsampled;
    pfl_notices_add_all(&merger->builder.profile->notices, &part->notices);
    free(merger->events);
    free(merger->binaries_of_part);
    return result;
}

static int add_parts(struct merger *merger, struct perflet_profile *const *parts, size_t count,
                     uint64_t since)
{
    struct perflet_profile *profile = merger->builder.profile;
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        start = PFL_MIN(start, parts[i]->origin);
        end = PFL_MAX(end, parts[i]->origin + parts[i]->duration);
    }
    profile->origin = PFL_MAX(start, since);
    profile->duration = end - PFL_MIN(end, profile->origin);
    if (parts[0]->wall_origin)
        profile->wall_origin = parts[0]->wall_origin - parts[0]->origin + profile->origin;

    int result = pfl_profile_set_paths(profile, NULL, parts[0]->root, parts[0]->debug_directories);
    for (size_t i = 0; result == 0 && i < count; i++)
        result = add_part(merger, parts[i], since);
    return result < 0 ? result : pfl_builder_finish(&merger->builder);
}

int pfl_profile_merge(struct perflet_profile *const *profiles, size_t count, uint32_t flags,
                      uint64_t since, struct perflet_profile **merged)
{
    *merged = NULL;
    struct merger *merger = calloc(1, sizeof *merger);
    if (!merger)
        return -ENOMEM;
    struct perflet_profile *profile = merger->builder.profile = pfl_profile_create(flags);
    int result = profile ? add_parts(merger, profiles, count, since) : -ENOMEM;
    pfl_builder_free(&merger->builder);
    pfl_pool_free(&merger->binaries);
    pfl_vector_free(&merger->frames);
    free(merger);
    if (result < 0)
        perflet_profile_close(profile);
    else
        *merged = profile;
    return result;
}

int perflet_profile_merge(struct perflet_profile *const *profiles, size_t count,
                          struct perflet_profile **merged, struct perflet_error *error)
{
    /* It can have times or CPUs only if all have them; and what one has given up, all must. */
    const uint32_t details = PERFLET_PROFILE_TIMES | PERFLET_PROFILE_CPUS;
    uint32_t flags = details;
    *merged = NULL;
    if (!count)
        return pfl_fail(error, EINVAL, "there are no profiles to merge");
    for (size_t i = 0; i < count; i++)
        flags = (flags & (profiles[i]->flags | ~details)) | (profiles[i]->flags & ~details);
    return pfl_profile_merge(profiles, count, flags, 0, merged) < 0 ? pfl_fail_memory(error) : 0;
}
