#include "profile/profile.h"

#include "base/error.h"
#include "base/options.h"
#include "perfdata/trailer.h"
#include "profile/namer.h"

enum {
    KNOWN_FLAGS = (PERFLET_PROFILE_NO_LINES << 1) - 1,
};

static int read_stored_names(struct perflet_profile *profile)
{
    int result = pfl_trailer_decode(profile->reader->file, &profile->binaries, &profile->names);
    if (result == 0 || result == -ENOMEM)
        return result;
    pfl_name_set_free(&profile->names);
    pfl_notices_add(&profile->notices,
                    "the names stored in %s are %s; looking them up in the binaries instead",
                    profile->reader->name, result == -EBADMSG ? "damaged" : "from a later perflet");
    return 0;
}

/* A parent comes before its children, so one pass gives every depth. */
int pfl_profile_make_room(struct perflet_profile *profile)
{
    size_t *depths = calloc(profile->nodes.count + 1, sizeof *depths);
    size_t deepest = 0;
    if (!depths)
        return -ENOMEM;
    for (size_t i = 0; i < profile->nodes.count; i++) {
        struct pfl_node node = profile->nodes.items[i];
        depths[i + 1] = depths[node.parent];
        for (const struct perflet_frame *frame = profile->locations.items[node.location].frame;
             frame; frame = frame->inlined_into)
            depths[i + 1]++;
        deepest = PFL_MAX(deepest, depths[i + 1]);
    }
    free(depths);
    return pfl_vector_reserve(&profile->current_frames, deepest) ? 0 : -ENOMEM;
}

static int build(struct perflet_profile *profile, const struct perflet_profile_options *given,
                 struct perflet_error *error)
{
    struct perflet_profile_options options;
    int result = pfl_options_copy(&options, sizeof options, given, error);
    if (result < 0)
        return result;
    if (options.flags & ~(uint32_t)KNOWN_FLAGS)
        return pfl_fail(error, EINVAL, "the profile flags %#x are unknown", options.flags);
    profile->flags = options.flags;
    if (pfl_binaries_set_root(&profile->binaries, options.root_directory) < 0 ||
        pfl_binaries_set_debug_directories(&profile->binaries, options.debug_directories) < 0 ||
        read_stored_names(profile) < 0)
        return pfl_fail_memory(error);

    result = pfl_profile_load(profile, &options, error);
    if (result < 0)
        return result;
    if (options.progress)
        options.progress("looking up names", options.context);
    if (pfl_profile_name(profile) < 0 || pfl_profile_make_room(profile) < 0)
        return pfl_fail_memory(error);
    return 0;
}

int pfl_profile_create(struct perflet_reader *reader, struct pfl_binaries *binaries,
                       const struct perflet_profile_options *options,
                       struct perflet_profile **created, struct perflet_error *error)
{
    *created = NULL;
    struct perflet_profile *profile = calloc(1, sizeof *profile);
    if (!profile) {
        perflet_reader_close(reader);
        return pfl_fail_memory(error);
    }
    profile->reader = reader;
    if (binaries) {
        profile->binaries = *binaries;
        *binaries = (struct pfl_binaries){0};
    }

    int result = build(profile, options, error);
    if (result < 0)
        perflet_profile_close(profile);
    else
        *created = profile;
    return result;
}

int perflet_profile_open(const char *path, const struct perflet_profile_options *options,
                         struct perflet_profile **profile, struct perflet_error *error)
{
    struct perflet_reader *reader;
    int result = perflet_reader_open(path, &reader, error);
    *profile = NULL;
    return result < 0 ? result : pfl_profile_create(reader, NULL, options, profile, error);
}

void pfl_profile_drop_stacks(struct perflet_profile *profile)
{
    pfl_buffer_free(&profile->moments);
    pfl_vector_free(&profile->tallies);
    pfl_vector_free(&profile->stack_keys);
    pfl_vector_free(&profile->nodes);
    pfl_vector_free(&profile->locations);
}

void perflet_profile_close(struct perflet_profile *profile)
{
    if (!profile)
        return;
    pfl_namer_free(profile);
    pfl_vector_free(&profile->current_frames);
    pfl_vector_free(&profile->summaries);
    pfl_vector_free(&profile->losses);
    pfl_profile_drop_stacks(profile);
    pfl_notices_free(&profile->notices);
    pfl_name_set_free(&profile->names);
    pfl_binaries_free(&profile->binaries);
    perflet_reader_close(profile->reader);
    free(profile);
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
    };

    bool with_inlined = !(profile->flags & PERFLET_PROFILE_NO_INLINE);
    uint32_t depth = 0;
    for (uint32_t number = key->node; number; number = profile->nodes.items[number - 1].parent) {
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
    return pfl_notices_get(&profile->notices, index);
}
