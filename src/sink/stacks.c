#include "sink/stacks.h"

#include "names/folded.h"
#include "runtime/generated_code.h"

#include <errno.h>
#include <limits.h>

enum {
    SIGNED_STACKS = 1 << 15,
    SMALL_BATCH = 16,
    THREAD_BATCH = 1 << 12, /* samples, which take some twenty times as long as starting one */
};

static void free_indexes(struct pfl_stack_counter *counter)
{
    for (size_t i = 0; i < PFL_COUNT(counter->batches); i++) {
        pfl_path_batch_free(&counter->batches[i].paths);
        pfl_vector_free(&counter->batches[i].samples);
    }
    pfl_builder_free(&counter->builder);
    pfl_map_free(&counter->movable_numbers);
    pfl_vector_free(&counter->movable);
    pfl_buffer_free(&counter->postponed);
    free(counter->signed_stacks);
    counter->signed_stacks = NULL;
}

void pfl_stack_counter_free(struct pfl_stack_counter *counter)
{
    free_indexes(counter);
    pfl_vector_each (binary, &counter->binaries)
        pfl_binary_release(*binary);
    pfl_vector_free(&counter->binaries);
    pfl_map_free(&counter->by_index);
    pfl_map_free(&counter->command_lines);
}

/* The location's number, or 0 without memory. */
static uint32_t locate(struct pfl_stack_counter *counter, struct pfl_binary *binary,
                       uint64_t offset)
{
    struct pfl_profile_binary *own = pfl_map_get_pointer(&counter->by_index, binary->index);
    if (!own) {
        if (!pfl_vector_reserve(&counter->binaries, counter->binaries.count + 1) ||
            !(own = pfl_builder_add_binary(&counter->builder)))
            return 0;
        counter->binaries.items[counter->binaries.count++] = pfl_binary_hold(binary);
        own->identity = binary->identity;
        own->kind = binary->kind;
        own->index = binary->number;
        if (!pfl_map_set_pointer(&counter->by_index, binary->index, own))
            return 0;
    }
    return pfl_builder_location(&counter->builder, (struct pfl_location){offset, own, NULL},
                                offset);
}

/* Stores the numbers of the locations of `depth` frames, in reverse. */
static void locate_all(struct pfl_stack_counter *counter, const struct pfl_code_address *frame,
                       size_t depth, uint32_t *path)
{
    for (; depth; depth--, frame++) {
        struct pfl_recent_location *recent =
            &counter->recent[pfl_hash(frame->offset) % PFL_COUNT(counter->recent)];
        if (PFL_UNLIKELY(recent->offset != frame->offset || recent->binary != frame->binary))
            *recent = (struct pfl_recent_location){frame->binary, frame->offset,
                                                   locate(counter, frame->binary, frame->offset)};
        path[depth - 1] = recent->number;
    }
}

/* The number + 1 that the profile has for it; 0 for NULL; or -ENOMEM. */
static int number_command_line(struct pfl_stack_counter *counter, const char *line)
{
    int number = line ? (int)pfl_map_get(&counter->command_lines, (uintptr_t)line) : 0;
    if (!line || number)
        return number;
    number = pfl_pool_add(&counter->builder.profile->command_lines, line, strlen(line));
    return number >= 0 &&
                   pfl_map_set(&counter->command_lines, (uintptr_t)line, (uint64_t)number + 1)
               ? number + 1
               : -ENOMEM;
}

/* Its index among the movable stacks, or -ENOMEM. */
static int intern_movable(struct pfl_stack_counter *counter, struct pfl_stack given)
{
    uint64_t both = (uint64_t)given.key << 32 | given.node;
    uint64_t number = pfl_map_get(&counter->movable_numbers, both);
    if (!number && counter->movable.count < INT_MAX &&
        pfl_vector_push(&counter->movable, (struct pfl_movable_stack){.given = given}) &&
        pfl_map_set(&counter->movable_numbers, both, counter->movable.count))
        number = counter->movable.count;
    return number ? (int)(number - 1) : -ENOMEM;
}

/* The result is twice the index + 2, and 1 more for a movable stack. */
static int64_t intern(struct pfl_stack_counter *counter, struct pfl_stack stack, bool is_movable)
{
    int index =
        is_movable ? intern_movable(counter, stack) : pfl_builder_intern(&counter->builder, stack);
    return index < 0 ? index : 2 * (int64_t)index + 2 + is_movable;
}

/* Finds the stack that a movable one is at `time`, on the recording's clock. */
static int place(struct pfl_stack_counter *counter, size_t index, uint64_t time)
{
    struct perflet_profile *profile = counter->builder.profile;
    struct pfl_movable_stack *movable = &counter->movable.items[index];
    movable->validity = (struct pfl_validity){time, 0, UINT64_MAX};
    size_t depth = pfl_profile_unroll(profile, movable->given.node, counter->path);
    for (size_t i = 0; i < depth; i++) {
        struct pfl_location location = profile->locations.items[counter->path[i] - 1];
        struct pfl_binary *binary = counter->binaries.items[location.binary->position];
        if (binary->generated) {
            binary = pfl_generated_locate(binary, &location.offset, &movable->validity);
            counter->path[i] = locate(counter, binary, location.offset);
        }
    }
    struct pfl_node_path path = {counter->path, (uint32_t)depth, 0};
    int stack = pfl_node_index_intern(&counter->builder.nodes, profile, &path, 1)
                    ?: pfl_builder_intern(&counter->builder,
                                          (struct pfl_stack){path.node, movable->given.key});
    movable->stack = (uint32_t)stack;
    return PFL_MIN(stack, 0);
}

static int count_movable(struct pfl_stack_counter *counter, struct pfl_moment moment)
{
    const struct pfl_movable_stack *movable = &counter->movable.items[moment.stack];
    uint64_t time = counter->builder.profile->origin + moment.time;
    if ((time < movable->validity.from || time >= movable->validity.until) &&
        place(counter, moment.stack, time) < 0)
        return -ENOMEM;
    moment.stack = movable->stack;
    return pfl_builder_count(&counter->builder, moment);
}

static int count(struct pfl_stack_counter *counter, int64_t found, struct pfl_moment moment)
{
    moment.stack = (uint32_t)((found >> 1) - 1);
    if (!(found & 1))
        return pfl_builder_count(&counter->builder, moment);
    if (!counter->postpones_movable)
        return count_movable(counter, moment);
    pfl_moments_put(&counter->postponed, &counter->last_postponed, moment);
    return counter->postponed.failed ? -ENOMEM : 0;
}

static int count_batch(struct pfl_stack_counter *counter, struct pfl_pending_batch *batch)
{
    if (pfl_path_batch_wait(&batch->paths) < 0)
        return -ENOMEM;
    const struct pfl_node_path *path = batch->paths.paths.items;
    pfl_vector_each (sample, &batch->samples) {
        int64_t found = sample->found
                            ?: intern(counter, (struct pfl_stack){path++->node, sample->key},
                                      sample->is_movable);
        if (found < 0 || count(counter, found, sample->moment) < 0)
            return -ENOMEM;
        if (sample->signature)
            counter->signed_stacks[sample->signature % SIGNED_STACKS] =
                (struct pfl_signed_stack){sample->signature, found};
        counter->last_found = found;
    }
    batch->samples.count = 0;
    return 0;
}

/* Passes the filled batch on, and begins to fill the other. */
static int turn(struct pfl_stack_counter *counter, bool may_start_thread)
{
    struct perflet_profile *profile = counter->builder.profile;
    struct pfl_pending_batch *filled = &counter->batches[counter->filling];
    struct pfl_pending_batch *earlier = &counter->batches[!counter->filling];
    if (count_batch(counter, earlier) < 0)
        return -ENOMEM;
    bool wants_thread = may_start_thread && profile->nodes.count >= PFL_LARGE_TREE;
    size_t room = wants_thread ? THREAD_BATCH : SMALL_BATCH;
    pfl_path_batch_start(&filled->paths, &counter->builder.nodes, profile,
                         wants_thread && filled->paths.paths.count > THREAD_BATCH / 16);
    counter->filling = !counter->filling;
    if ((!filled->paths.has_thread && count_batch(counter, filled) < 0) ||
        !pfl_vector_reserve(&earlier->samples, room))
        return -ENOMEM;
    return pfl_path_batch_reset(&earlier->paths, room);
}

int64_t pfl_stack_counter_flush(struct pfl_stack_counter *counter)
{
    return turn(counter, false) ?: counter->last_found;
}

/* Returns the batch that a sample goes into, with room for it; or NULL without memory. */
static inline struct pfl_pending_batch *batch_for(struct pfl_stack_counter *counter, size_t depth)
{
    struct pfl_pending_batch *batch = &counter->batches[counter->filling];
    if (batch->samples.count < batch->samples.capacity &&
        pfl_path_batch_has_room(&batch->paths, depth))
        return batch;
    return turn(counter, counter->may_start_threads) < 0 ? NULL
                                                         : &counter->batches[counter->filling];
}

/* The number of the sample's key, as from pfl_builder_key(). */
static int key_of(struct pfl_stack_counter *counter, const struct pfl_sample *sample, size_t event,
                  size_t *depth)
{
    const struct perflet_profile *profile = counter->builder.profile;
    const struct perflet_record *record = sample->record;
    bool has_cpu = (profile->flags & PERFLET_PROFILE_CPUS) &&
                   (profile->summaries.items[event].event->attr->sample_type & PERF_SAMPLE_CPU);
    int command_line = number_command_line(counter, sample->command_line);
    struct pfl_stack_key key = {
        .pid = record->pid,
        .tid = record->tid,
        .event = (uint32_t)event,
        .exact_depth = sample->status.inference ? (uint32_t)sample->exact_depth : UINT32_MAX,
        .cpu = has_cpu ? record->cpu : UINT32_MAX,
        .command_line = (uint32_t)command_line,
        .truncation = (uint8_t)sample->status.truncation,
        .wait = (uint8_t)sample->status.wait,
        .wait_kind = sample->status.wait_kind,
        .inference = (uint8_t)sample->status.inference,
    };
    memcpy(key.comm, sample->comm, sizeof key.comm);
    if (command_line < 0 ||
        (sample->labels && pfl_builder_label(&counter->builder, &key, sample->labels) < 0))
        return -ENOMEM;
    return pfl_builder_key(&counter->builder, &key, depth);
}

int pfl_stack_counter_take(struct pfl_stack_counter *counter, const struct pfl_sample *sample,
                           size_t event, struct pfl_moment moment, uint64_t signature)
{
    size_t depth = sample->source == PFL_CHAIN_GUEST ? 0 : sample->depth;
    int key = key_of(counter, sample, event, &depth);
    int is_movable = !sample->generated ? 0
                     : counter->postpones_movable
                         ? 1
                         : pfl_generated_update(sample->generated, sample->record->time);
    if (signature && !counter->signed_stacks)
        counter->signed_stacks = calloc(SIGNED_STACKS, sizeof *counter->signed_stacks);
    struct pfl_pending_batch *batch = batch_for(counter, depth);
    if (key < 0 || is_movable < 0 || (signature && !counter->signed_stacks) || !batch)
        return -ENOMEM;
    locate_all(counter, sample->frames, depth, pfl_path_batch_add(&batch->paths, depth));
    batch->samples.items[batch->samples.count++] =
        (struct pfl_pending_sample){moment, signature, 0, (uint32_t)key, is_movable};
    return 0;
}

int pfl_stack_counter_repeat(struct pfl_stack_counter *counter, uint64_t signature,
                             struct pfl_moment moment)
{
    const struct pfl_signed_stack *known =
        counter->signed_stacks ? &counter->signed_stacks[signature % SIGNED_STACKS] : NULL;
    if (!known || known->signature != signature || !known->found)
        return 0;
    int64_t found = known->found;
    struct pfl_pending_batch *batch = batch_for(counter, 0);
    if (!batch)
        return -ENOMEM;
    batch->samples.items[batch->samples.count++] =
        (struct pfl_pending_sample){.moment = moment, .found = found};
    return 1;
}

int pfl_stack_counter_add_as(struct pfl_stack_counter *counter, int64_t found, size_t event,
                             struct pfl_moment moment)
{
    struct perflet_profile *profile = counter->builder.profile;
    size_t index = (size_t)(found >> 1) - 1;
    bool is_movable = found & 1;
    struct pfl_stack stack =
        is_movable ? counter->movable.items[index].given : profile->stacks.items[index];
    struct pfl_stack_key key =
        *(struct pfl_stack_key *)profile->keys.entries.items[stack.key].bytes;
    key.event = (uint32_t)event;
    int number = pfl_pool_add(&profile->keys, &key, sizeof key);
    found = number < 0
                ? number
                : intern(counter, (struct pfl_stack){stack.node, (uint32_t)number}, is_movable);
    return found < 0 ? -ENOMEM : count(counter, found, moment);
}

static int count_postponed(struct pfl_stack_counter *counter)
{
    int result = 0;
    for (size_t i = 0; counter->postponed.size && result >= 0 && i < counter->binaries.count; i++)
        if (counter->binaries.items[i]->generated)
            result = pfl_generated_update(counter->binaries.items[i], UINT64_MAX);
    struct pfl_cursor moments = pfl_cursor_over(counter->postponed.bytes, counter->postponed.size);
    for (struct pfl_moment moment = {0}; result >= 0 && pfl_moments_next(&moments, &moment);)
        result = count_movable(counter, moment);
    return PFL_MIN(result, 0);
}

static int want_names(struct pfl_stack_counter *counter, bool looks_ahead)
{
    const struct perflet_profile *profile = counter->builder.profile;
    for (; counter->locations_wanted < profile->locations.count; counter->locations_wanted++) {
        const struct pfl_location *location = &profile->locations.items[counter->locations_wanted];
        struct pfl_binary *binary = counter->binaries.items[location->binary->position];

        /* A pipe tells the kernel's build id last. */
        bool is_ready = binary->kind == PFL_BINARY_FILE ||
                        (binary->kind == PFL_BINARY_KERNEL && counter->names->kernel->text &&
                         counter->names->kernel->identity.build_id_size);
        if (pfl_name_cache_want(counter->names, binary, location->offset, looks_ahead && is_ready) <
            0)
            return -ENOMEM;
    }
    return 0;
}

int pfl_stack_counter_look_ahead(struct pfl_stack_counter *counter)
{
    return want_names(counter, true);
}

/* Gives a node of folded code a location of its own, where its caller tells the function. */
static int choose_among_folded(struct perflet_profile *profile)
{
    uint32_t flags = 0;
    pfl_vector_each (location, &profile->locations)
        flags |= location->frame->flags;
    if (!(flags & PERFLET_FRAME_FOLDED))
        return 0;

    struct pfl_map numbers = {0}; /* of the new locations, by their frame */
    bool fits = true;
    pfl_vector_each (node, &profile->nodes) {
        struct pfl_location location = profile->locations.items[node->location];
        if (!fits || !node->parent || !(location.frame->flags & PERFLET_FRAME_FOLDED))
            continue;
        const struct perflet_frame *folded = location.frame;
        uint32_t caller = profile->nodes.items[node->parent - 1].location;
        location.frame = pfl_folded_choose(location.binary->names, folded,
                                           profile->locations.items[caller].frame);
        if (location.frame != folded && !pfl_map_get(&numbers, (uintptr_t)location.frame))
            fits = location.frame && pfl_vector_push(&profile->locations, location) &&
                   pfl_map_set(&numbers, (uintptr_t)location.frame, profile->locations.count);
        if (location.frame != folded && fits)
            node->location = (uint32_t)pfl_map_get(&numbers, (uintptr_t)location.frame) - 1;
    }
    pfl_map_free(&numbers);
    return fits ? 0 : -ENOMEM;
}

int pfl_stack_counter_finish(struct pfl_stack_counter *counter)
{
    struct perflet_profile *profile = counter->builder.profile;
    if (count_postponed(counter) < 0)
        return -ENOMEM;
    free_indexes(counter); /* before naming takes its own memory */
    if (want_names(counter, false) < 0 || pfl_name_cache_name_wanted(counter->names) < 0)
        return -ENOMEM;

    pfl_vector_each (each, &profile->binaries) {
        struct pfl_profile_binary *binary = *each;
        const struct pfl_name_entry *entry =
            pfl_name_cache_entry(counter->names, counter->binaries.items[binary->position]);
        if (!entry)
            return -ENOMEM;
        binary->names = pfl_name_table_hold(entry->resolver->table);
        binary->path = binary->names->path;
        binary->is_unreadable = (entry->resolver->failure || entry->resolver->has_changed) &&
                                entry->resolver->has_lacked_names;
    }
    pfl_vector_each (location, &profile->locations)
        location->frame = pfl_name_table_find(location->binary->names, location->offset);
    pfl_name_cache_explain(counter->names, &profile->notices);
    return choose_among_folded(profile) < 0 ? -ENOMEM : pfl_builder_finish(&counter->builder);
}
