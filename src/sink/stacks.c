#include "sink/stacks.h"

#include "names/folded.h"
#include "runtime/generated_code.h"

#include <errno.h>

void pfl_stack_counter_free(struct pfl_stack_counter *counter)
{
    pfl_builder_free(&counter->builder);
    pfl_vector_each (binary, &counter->binaries)
        pfl_binary_release(*binary);
    pfl_vector_free(&counter->binaries);
    pfl_map_free(&counter->by_index);
    pfl_map_free(&counter->command_lines);
    pfl_pool_free(&counter->movable_keys);
    pfl_vector_free(&counter->movable);
    pfl_buffer_free(&counter->postponed);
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

/* Puts the numbers of the sample's locations into the counter's path. */
static void find_path(struct pfl_stack_counter *counter, const struct pfl_sample *sample,
                      size_t depth)
{
    for (size_t level = 0; level < depth; level++) {
        const struct pfl_code_address *frame = &sample->frames[depth - 1 - level];
        struct pfl_recent_location *last = &counter->last[level];
        if (last->offset != frame->offset || last->binary != frame->binary) {
            struct pfl_recent_location *recent =
                &counter->recent[pfl_hash(frame->offset) % PFL_COUNT(counter->recent)];
            if (recent->offset != frame->offset || recent->binary != frame->binary)
                *recent = (struct pfl_recent_location){
                    frame->binary, frame->offset, locate(counter, frame->binary, frame->offset)};
            *last = *recent;
        }
        counter->path[level] = last->number;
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
static int find_movable(struct pfl_stack_counter *counter, struct pfl_stack_key key, size_t depth)
{
    int number = pfl_builder_key(&counter->builder, &key);
    struct pfl_stack stack = {.key = (uint32_t)number};
    if (number < 0 || pfl_builder_node(&counter->builder, counter->path, depth, &stack.node) < 0)
        return -ENOMEM;
    int index = pfl_pool_add(&counter->movable_keys, &stack, sizeof stack);
    if ((size_t)index == counter->movable.count &&
        !pfl_vector_push(&counter->movable, (struct pfl_movable_stack){0}))
        return -ENOMEM;
    return index;
}

/* The result is twice the index + 2, and 1 more for a movable stack. */
int64_t pfl_stack_counter_find(struct pfl_stack_counter *counter, const struct pfl_sample *sample,
                               size_t event)
{
    const struct perflet_profile *profile = counter->builder.profile;
    const struct perflet_record *record = sample->record;
    bool has_cpu = (profile->flags & PERFLET_PROFILE_CPUS) &&
                   (profile->summaries.items[event].event->attr->sample_type & PERF_SAMPLE_CPU);
    int command_line = number_command_line(counter, sample->command_line);
    int is_movable = !sample->generated ? 0
                     : counter->postpones_movable
                         ? 1
                         : pfl_generated_update(sample->generated, record->time);
    if (command_line < 0 || is_movable < 0)
        return -ENOMEM;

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
    if (sample->labels && pfl_builder_label(&counter->builder, &key, sample->labels) < 0)
        return -ENOMEM;
    size_t depth = sample->source == PFL_CHAIN_GUEST ? 0 : sample->depth;
    find_path(counter, sample, depth);
    int index = is_movable ? find_movable(counter, key, depth)
                           : pfl_builder_stack(&counter->builder, key, counter->path, depth);
    return index < 0 ? index : 2 * (int64_t)index + 2 + is_movable;
}

int64_t pfl_stack_counter_relabel(struct pfl_stack_counter *counter, int64_t found, size_t event)
{
    const struct perflet_profile *profile = counter->builder.profile;
    size_t old = (size_t)(found / 2 - 1);
    bool is_movable = found % 2;
    const struct pfl_stack *stack =
        is_movable ? counter->movable_keys.entries.items[old].bytes : &profile->stacks.items[old];
    struct pfl_stack_key key =
        *(struct pfl_stack_key *)profile->keys.entries.items[stack->key].bytes;
    key.event = (uint32_t)event;
    size_t depth = pfl_profile_unroll(profile, stack->node, counter->path);
    int index = is_movable ? find_movable(counter, key, depth)
                           : pfl_builder_stack(&counter->builder, key, counter->path, depth);
    return index < 0 ? index : 2 * (int64_t)index + 2 + is_movable;
}

/* Finds the stack that a movable one is at `time`, on the recording's clock. */
static int place(struct pfl_stack_counter *counter, size_t index, uint64_t time)
{
    const struct perflet_profile *profile = counter->builder.profile;
    const struct pfl_stack *given = counter->movable_keys.entries.items[index].bytes;
    const struct pfl_stack_key *key = profile->keys.entries.items[given->key].bytes;
    struct pfl_validity validity = {time, 0, UINT64_MAX};
    size_t depth = pfl_profile_unroll(profile, given->node, counter->path);
    for (size_t i = 0; i < depth; i++) {
        struct pfl_location location = profile->locations.items[counter->path[i] - 1];
        struct pfl_binary *binary = counter->binaries.items[location.binary->position];
        if (binary->generated) {
            binary = pfl_generated_locate(binary, &location.offset, &validity);
            counter->path[i] = locate(counter, binary, location.offset);
        }
    }
    int stack = pfl_builder_stack(&counter->builder, *key, counter->path, depth);
    counter->movable.items[index] = (struct pfl_movable_stack){(uint32_t)stack, validity};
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

int pfl_stack_counter_add(struct pfl_stack_counter *counter, int64_t found,
                          struct pfl_moment moment)
{
    moment.stack = (uint32_t)(found / 2 - 1);
    if (found % 2 == 0)
        return pfl_builder_count(&counter->builder, moment);
    if (!counter->postpones_movable)
        return count_movable(counter, moment);
    pfl_moments_put(&counter->postponed, &counter->last_postponed, moment);
    return counter->postponed.failed ? -ENOMEM : 0;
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
    pfl_builder_free(&counter->builder); /* before naming takes its own memory */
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
        binary->is_unreadable = entry->resolver->failure && entry->resolver->has_lacked_names;
    }
    pfl_vector_each (location, &profile->locations)
        location->frame = pfl_name_table_find(location->binary->names, location->offset);
    pfl_name_cache_explain(counter->names, &profile->notices);
    return choose_among_folded(profile) < 0 ? -ENOMEM : pfl_builder_finish(&counter->builder);
}
