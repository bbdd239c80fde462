#include "profile/profile.h"

#include <errno.h>

struct perflet_profile *pfl_profile_create(uint32_t flags)
{
    struct perflet_profile *profile = malloc(sizeof *profile);
    if (profile)
        *profile = (struct perflet_profile){.flags = flags, .until = UINT64_MAX};
    return profile;
}

void perflet_profile_close(struct perflet_profile *profile)
{
    if (!profile)
        return;
    pfl_vector_each (binary, &profile->binaries)
        pfl_name_table_release((*binary)->names);
    pfl_vector_free(&profile->binaries);
    pfl_vector_free(&profile->locations);
    pfl_vector_free(&profile->nodes);
    pfl_pool_free(&profile->keys);
    pfl_vector_free(&profile->stacks);
    pfl_vector_free(&profile->tallies);
    pfl_vector_free(&profile->waits);
    pfl_vector_free(&profile->summaries);
    pfl_pool_free(&profile->command_lines);
    pfl_pool_free(&profile->label_sets);
    pfl_buffer_free(&profile->moments);
    pfl_vector_free(&profile->losses);
    pfl_vector_free(&profile->heap.blocks);
    pfl_pool_free(&profile->spans.names);
    pfl_vector_free(&profile->spans.list);
    pfl_notices_free(&profile->notices);
    pfl_notices_free(&profile->caveats);
    pfl_vector_free(&profile->current_frames);
    pfl_arena_free(&profile->arena);
    free(profile);
}

/* Replaces a string by the profile's own copy. False without memory. */
static bool keep(struct perflet_profile *profile, const char **text)
{
    return !*text || (*text = pfl_arena_copy(&profile->arena, *text, strlen(*text)));
}

int pfl_profile_add_event(struct perflet_profile *profile, const struct perflet_event *event)
{
    struct pfl_profile_event *own = pfl_arena_allocate(&profile->arena, sizeof *own);
    union perflet_attr *attr = pfl_arena_allocate(&profile->arena, sizeof *attr);
    const uint64_t *ids = pfl_arena_copy(&profile->arena, event->ids, event->id_count * 8);
    if (!own || !attr || !ids)
        return -ENOMEM;
    pfl_attr_copy(attr, event->attr);
    *own = (struct pfl_profile_event){.event = *event, .derived = pfl_derived_event_find(event)};
    struct perflet_event *copy = &own->event;
    profile->has_waits |= pfl_is_off_cpu(copy);
    copy->attr = &attr->known;
    copy->ids = ids;
    return keep(profile, &copy->name) && keep(profile, &copy->unit) && keep(profile, &copy->cpus) &&
                   keep(profile, &copy->system) && keep(profile, &copy->format) &&
                   pfl_vector_push(&profile->summaries, (struct perflet_summary){.event = copy})
               ? 0
               : -ENOMEM;
}

int pfl_profile_set_paths(struct perflet_profile *profile, const char *path, const char *root,
                          const char *debug_directories)
{
    if (!keep(profile, &path) || !keep(profile, &root) || !keep(profile, &debug_directories))
        return -ENOMEM;
    profile->path = path;
    profile->root = root;
    profile->debug_directories = debug_directories;
    return 0;
}

size_t pfl_profile_unroll(const struct perflet_profile *profile, uint32_t node,
                          uint32_t locations[static PFL_DEEPEST_STACK])
{
    size_t depth = 0;
    for (uint32_t at = node; at; at = profile->nodes.items[at - 1].parent)
        depth++;
    for (size_t level = depth; level; node = profile->nodes.items[node - 1].parent)
        locations[--level] = profile->nodes.items[node - 1].location + 1;
    return depth;
}

const struct perflet_stack *perflet_profile_stack(struct perflet_profile *profile, size_t index)
{
    if (index >= profile->tallies.count)
        return NULL;
    const struct pfl_stack_key *key = pfl_profile_key(profile, index);
    const struct perflet_frame **frames = profile->current_frames.items;
    struct perflet_stack *stack = &profile->current;
    *stack = (struct perflet_stack){
        .event = key->event,
        .pid = key->pid,
        .tid = key->tid,
        .comm = key->comm,
        .samples = profile->tallies.items[index].samples,
        .period = profile->tallies.items[index].period,
        .frames = frames,
        .truncation = (enum perflet_truncation)key->truncation,
        .wait = (enum perflet_wait)key->wait,
        .command_line = pfl_profile_command_line(profile, key),
    };

    bool with_inlined = !(profile->flags & PERFLET_PROFILE_NO_INLINE);
    uint32_t depth = 0;
    for (uint32_t number = pfl_profile_node(profile, index); number;
         number = profile->nodes.items[number - 1].parent) {
        uint32_t location = profile->nodes.items[number - 1].location;
        for (const struct perflet_frame *frame = profile->locations.items[location].frame; frame;
             frame = frame->inlined_into)
            if (with_inlined || !frame->inlined_into)
                frames[stack->frame_count++] = frame;
        if (depth++ < key->exact_depth)
            stack->exact_count = stack->frame_count;
    }
    return stack;
}

const struct perflet_summary *perflet_profile_summary(const struct perflet_profile *profile,
                                                      size_t index)
{
    return index < profile->summaries.count ? &profile->summaries.items[index] : NULL;
}

const char *perflet_profile_notice(const struct perflet_profile *profile, size_t index)
{
    size_t count = profile->notices.lines.entries.count;
    return index < count ? pfl_notices_get(&profile->notices, index)
                         : pfl_notices_get(&profile->caveats, index - count);
}
