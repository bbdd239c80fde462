/* Adds the samples of a file up into the profile's tree. */
#include "profile/profile.h"

#include "base/error.h"
#include "profile/replay.h"
#include "profile/trust.h"

struct code_address {
    uint64_t address; /* inside the instruction: a return address has one taken off */
    bool in_kernel;
};

struct loader {
    struct perflet_profile *profile;
    struct pfl_replay replay;
    struct pfl_trust trust;
    PFL_VECTOR(struct pfl_map) locations; /* by binary, then offset; to the index + 1 */
    struct pfl_map nodes;                 /* by parent and location */

    /* The last stack, outermost first. The next one mostly starts the same way. */
    uint64_t last_version;
    size_t last_depth;
    struct code_address last[PFL_RECORD_LARGEST / 8];
    uint32_t last_nodes[PFL_RECORD_LARGEST / 8];
    struct code_address addresses[PFL_RECORD_LARGEST / 8];
};

/* The location's index + 1, or 0 without memory. */
static uint64_t intern_location(struct loader *loader, const struct pfl_space *space,
                                struct code_address at)
{
    struct perflet_profile *profile = loader->profile;
    const struct pfl_mapping *mapping = at.in_kernel ? NULL : pfl_space_find(space, at.address);
    struct pfl_location location = {
        .offset = at.address - (mapping ? mapping->bias : 0),
        .binary = mapping
                      ? mapping->binary
                      : pfl_binaries_get(&profile->binaries,
                                         at.in_kernel ? PFL_KERNEL_PATH : PFL_UNKNOWN_PATH, NULL),
    };
    if (!location.binary)
        return 0;
    while (loader->locations.count <= location.binary->index)
        if (!pfl_vector_push(&loader->locations, (struct pfl_map){0}))
            return 0;

    struct pfl_map *known = &loader->locations.items[location.binary->index];
    uint64_t number = pfl_map_get(known, location.offset);
    if (!number && pfl_vector_push(&profile->locations, location) &&
        pfl_map_set(known, location.offset, profile->locations.count))
        number = profile->locations.count;
    return number;
}

/* The node's number, or 0 without memory. */
static uint32_t intern_node(struct loader *loader, uint32_t parent, uint64_t location_number)
{
    struct perflet_profile *profile = loader->profile;
    uint64_t key = (uint64_t)parent << 32 | location_number;
    uint64_t number = pfl_map_get(&loader->nodes, key);
    if (!number && location_number &&
        pfl_vector_push(&profile->nodes,
                        (struct pfl_node){parent, (uint32_t)location_number - 1}) &&
        pfl_map_set(&loader->nodes, key, profile->nodes.count))
        number = profile->nodes.count;
    return (uint32_t)number;
}

/* The node of the first `depth` of the loader's addresses, or 0 without memory. */
static uint32_t intern_stack(struct loader *loader, const struct pfl_space *space, size_t depth)
{
    size_t shared = space->version == loader->last_version ? loader->last_depth : 0;
    uint32_t node = 0;

    for (size_t level = 0; level < depth; level++) {
        struct code_address at = loader->addresses[depth - 1 - level];
        if (level >= shared || at.address != loader->last[level].address ||
            at.in_kernel != loader->last[level].in_kernel) {
            shared = 0;
            loader->last[level] = at;
            loader->last_nodes[level] =
                intern_node(loader, node, intern_location(loader, space, at));
        }
        node = loader->last_nodes[level];
        if (!node)
            return 0;
    }
    loader->last_version = space->version;
    loader->last_depth = depth;
    return node;
}

/* Puts the addresses of a chain's first `count` entries into the loader, and counts them. */
static size_t read_chain(struct loader *loader, const uint64_t *entries, size_t count)
{
    size_t depth = 0;
    bool in_kernel = false;
    bool is_return = false;
    for (size_t i = 0; i < count; i++) {
        bool is_marker = entries[i] >= (uint64_t)PERF_CONTEXT_MAX;
        if (is_marker)
            in_kernel = entries[i] != (uint64_t)PERF_CONTEXT_USER;
        else
            loader->addresses[depth++] = (struct code_address){entries[i] - is_return, in_kernel};
        is_return = !is_marker;
    }
    return depth;
}

static int tally(struct perflet_profile *profile, const struct pfl_stack_key *key, uint64_t period)
{
    int index = pfl_pool_add(&profile->stack_keys, key, sizeof *key);
    if (index < 0 || ((size_t)index == profile->tallies.count &&
                      !pfl_vector_push(&profile->tallies, (struct pfl_tally){0})))
        return -ENOMEM;
    profile->tallies.items[index].samples++;
    profile->tallies.items[index].period += period;
    profile->summaries.items[key->event].samples++;
    profile->summaries.items[key->event].period += period;
    return 0;
}

static int add_sample(struct loader *loader, const struct pfl_replayed *step)
{
    struct perflet_profile *profile = loader->profile;
    const struct perflet_record *record = step->record;
    struct perflet_summary *summary = &profile->summaries.items[record->event];
    const struct pfl_thread *thread = step->thread;
    struct perflet_callchain chain = step->chain;
    struct pfl_status status = step->status;
    pfl_trust_count(&loader->trust, status, summary);

    struct pfl_stack_key key = {.pid = record->pid, .tid = record->tid};
    key.event = (uint32_t)record->event;
    key.truncation = (uint16_t)status.truncation;
    key.wait = (uint16_t)status.wait;
    key.exact_depth = UINT32_MAX;
    memcpy(key.comm, thread->comm, sizeof key.comm);
    if (status.inference)
        key.exact_depth =
            (uint32_t)read_chain(loader, chain.ips, PFL_MIN(status.exact_count, chain.nr));

    size_t depth = read_chain(loader, chain.ips, (size_t)chain.nr);
    if (status.inference && (profile->flags & PERFLET_PROFILE_EXACT)) {
        depth = key.exact_depth;
        key.truncation = PERFLET_TRUNCATION_INFERRED;
    }
    key.node = intern_stack(loader, thread->space, depth);
    return key.node || !depth ? tally(profile, &key, step->period) : -ENOMEM;
}

static int add_record(struct loader *loader, const struct pfl_replayed *step)
{
    const struct perflet_record *record = step->record;
    if (record->type == PERF_RECORD_LOST)
        loader->trust.lost += record->lost.lost;
    if (record->type == PERF_RECORD_LOST_SAMPLES)
        loader->trust.dropped += record->lost.lost;
    if (record->type == PERF_RECORD_THROTTLE)
        loader->trust.throttles++;
    return record->type == PERF_RECORD_SAMPLE ? add_sample(loader, step) : 0;
}

static int add_records(struct loader *loader, struct perflet_error *error)
{
    struct perflet_profile *profile = loader->profile;
    struct perflet_reader *reader = profile->reader;
    pfl_vector_each (event, &reader->events)
        if (!pfl_vector_push(&profile->summaries, (struct perflet_summary){.event = event}))
            return pfl_fail_memory(error);

    struct pfl_replayed step;
    int result;
    while ((result = pfl_replay_next(&loader->replay, &step, error)) > 0)
        if (add_record(loader, &step) < 0)
            return pfl_fail_memory(error);
    profile->kernel_text = loader->replay.kernel_text;

    for (size_t i = 0; perflet_reader_notice(reader, i); i++)
        pfl_notices_add(&profile->notices, "%s", perflet_reader_notice(reader, i));
    pfl_vector_each (summary, &profile->summaries)
        summary->lost = loader->trust.lost;
    pfl_trust_explain(&loader->trust, &profile->notices);
    return result;
}

int pfl_profile_load(struct perflet_profile *profile, struct perflet_error *error)
{
    struct loader *loader = calloc(1, sizeof *loader);
    if (!loader)
        return pfl_fail_memory(error);
    loader->profile = profile;
    int result = pfl_replay_begin(&loader->replay, profile->reader, &profile->binaries, error);
    if (result == 0)
        result = add_records(loader, error);

    pfl_vector_each (known, &loader->locations)
        pfl_map_free(known);
    pfl_vector_free(&loader->locations);
    pfl_map_free(&loader->nodes);
    pfl_replay_end(&loader->replay);
    free(loader);
    return result;
}
