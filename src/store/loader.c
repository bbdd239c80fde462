#include "store/loader.h"

#include "base/clock.h"
#include "base/label_set.h"
#include "store/frame_loader.h"

#include <perflet/sampler.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define WANTED UINT64_MAX /* in place of a frame's location */

enum {
    CPU_EVENT = 0,   /* its number */
    EMPTY_STACK = 0, /* an id that needs no row */
};

/* Each step of a timeline may repeat every stack, so a larger selection gets fewer. */
static const struct {
    uint64_t most_entries;
    uint32_t steps;
} timelines[] = {{2000000, 240}, {20000000, 30}, {UINT64_MAX, 12}};

/* It is compared as bytes, and has no padding. */
struct loaded_cell {
    uint32_t series, time;
};

struct loaded_sum {
    uint32_t cell;
    uint32_t previous; /* the sum + 1 that its stack had before, or 0 */
    struct pfl_tally tally;
};

struct loaded_stack {
    struct pfl_stack_row row;
    uint32_t last_sum; /* its index + 1 */
    bool is_defined;
};

struct pfl_loader {
    const struct pfl_store_selection *selection;
    struct pfl_store_extent extent;
    uint32_t step;
    struct pfl_builder builder;
    struct pfl_frame_loader frames;
    struct pfl_buffer set, kept;

    struct pfl_pool events;
    struct pfl_pool series; /* keys of stacks, with only event, name and labels */
    struct pfl_pool cells;
    PFL_VECTOR(struct loaded_sum) sums;
    struct pfl_map by_cell_and_stack; /* to the sum + 1 */
    PFL_VECTOR(struct loaded_stack) stacks;
    struct pfl_map stack_ids; /* to the stack + 1 */
    struct pfl_map frame_ids; /* to the location's number, or WANTED */
    struct pfl_arena arena;
    struct pfl_tally totals[PFL_BATCH_TOTALS];
    uint64_t undefined; /* samples */
};

static uint32_t choose_step(struct pfl_store_extent extent)
{
    static const uint32_t steps[] = {1,   2,   5,    10,   20,   30,    60,    120,
                                     300, 600, 1800, 3600, 7200, 21600, 43200, 86400};
    size_t size = 0;
    while (extent.entries > timelines[size].most_entries)
        size++;
    uint32_t least = (extent.end - extent.start) / timelines[size].steps;
    least = PFL_MAX(least, extent.longest - extent.longest / 8); /* one may have been cut late */
    size_t i = 0;
    while (i + 1 < PFL_COUNT(steps) && steps[i] < least)
        i++;
    return steps[i] * PFL_MAX(least / steps[i], 1);
}

struct pfl_loader *pfl_loader_open(const struct pfl_store_selection *selection,
                                   struct pfl_store_extent extent, uint32_t flags)
{
    struct pfl_loader *loader = calloc(1, sizeof *loader);
    if (!loader)
        return NULL;
    loader->selection = selection;
    loader->extent = extent;
    loader->step = flags & PERFLET_PROFILE_TIMES ? choose_step(extent) : UINT32_MAX;
    loader->builder.profile = pfl_profile_create(flags);
    if (loader->builder.profile &&
        pfl_pool_add(&loader->events, PFL_CPU_EVENT, strlen(PFL_CPU_EVENT)) == 0)
        return loader;
    pfl_loader_close(loader);
    return NULL;
}

void pfl_loader_close(struct pfl_loader *loader)
{
    if (!loader)
        return;
    perflet_profile_close(loader->builder.profile);
    pfl_builder_free(&loader->builder);
    pfl_frame_loader_free(&loader->frames);
    pfl_buffer_free(&loader->set);
    pfl_buffer_free(&loader->kept);
    pfl_pool_free(&loader->events);
    pfl_pool_free(&loader->series);
    pfl_pool_free(&loader->cells);
    pfl_vector_free(&loader->sums);
    pfl_map_free(&loader->by_cell_and_stack);
    pfl_vector_free(&loader->stacks);
    pfl_map_free(&loader->stack_ids);
    pfl_map_free(&loader->frame_ids);
    pfl_arena_free(&loader->arena);
    free(loader);
}

uint32_t pfl_loader_step(const struct pfl_loader *loader)
{
    return loader->step;
}

struct pfl_notices *pfl_loader_notices(struct pfl_loader *loader)
{
    return &loader->builder.profile->notices;
}

/* On the profile's clock, the middle of the step that holds a time. */
static uint64_t middle_of_step(const struct pfl_loader *loader, uint32_t time)
{
    uint64_t steps = time / loader->step - PFL_MIN(time, loader->extent.start) / loader->step;
    return (2 * steps + 1) * loader->step * (PFL_SECOND / 2);
}

static int label_key(struct pfl_loader *loader, struct pfl_stack_key *key, const char *set)
{
    struct pfl_buffer *kept = &loader->kept;
    kept->size = 0;
    pfl_label_set_each (name, set) {
        bool is_kept = !loader->selection->kept_keys.count;
        pfl_vector_each (wanted, &loader->selection->kept_keys)
            is_kept |= strcmp(*wanted, name) == 0;
        if (strcmp(name, "comm") == 0)
            snprintf(key->comm, sizeof key->comm, "%s", pfl_label_value(name));
        else if (is_kept)
            pfl_label_set_put(kept, name, pfl_label_value(name));
    }
    pfl_buffer_put(kept, NULL, 1);
    return kept->failed ? -ENOMEM
                        : pfl_builder_label(&loader->builder, key, (const char *)kept->bytes);
}

int pfl_loader_cell(struct pfl_loader *loader, struct pfl_cursor event, const char *set,
                    uint32_t time)
{
    int number = pfl_pool_add(&loader->events, event.at, pfl_cursor_left(&event));
    struct pfl_stack_key key = {.event = (uint32_t)number, .cpu = UINT32_MAX};
    if (number < 0 || label_key(loader, &key, set) < 0 ||
        (number = pfl_pool_add(&loader->series, &key, sizeof key)) < 0)
        return -ENOMEM;
    struct loaded_cell cell = {(uint32_t)number, time - time % loader->step};
    return pfl_pool_add(&loader->cells, &cell, sizeof cell);
}

int pfl_loader_add(struct pfl_loader *loader, uint32_t cell, uint64_t stack, struct pfl_tally tally)
{
    if (!tally.samples)
        return 0;
    uint64_t number = pfl_map_get(&loader->stack_ids, stack);
    struct loaded_stack added = {.row.id = stack, .is_defined = stack == EMPTY_STACK};
    if (!number && (!pfl_vector_push(&loader->stacks, added) ||
                    !pfl_map_set(&loader->stack_ids, stack, number = loader->stacks.count)))
        return -ENOMEM;

    uint64_t both = (uint64_t)cell << 32 | number;
    uint32_t *last_sum = &loader->stacks.items[number - 1].last_sum;
    struct loaded_sum sum = {cell, *last_sum, {0, 0}};
    number = pfl_map_get(&loader->by_cell_and_stack, both);
    if (!number && (!pfl_vector_push(&loader->sums, sum) ||
                    !pfl_map_set(&loader->by_cell_and_stack, both, number = loader->sums.count)))
        return -ENOMEM;
    *last_sum = PFL_MAX(*last_sum, (uint32_t)number);
    loader->sums.items[number - 1].tally.samples += tally.samples;
    loader->sums.items[number - 1].tally.period += tally.period;
    return 0;
}

int pfl_loader_add_whole(struct pfl_loader *loader, uint32_t number, struct pfl_tally tally)
{
    const struct loaded_cell *cell = loader->cells.entries.items[number].bytes;
    const struct pfl_stack_key *key = loader->series.entries.items[cell->series].bytes;
    if (!loader->selection->skips_stacks || key->event != CPU_EVENT)
        return 0;
    return pfl_loader_add(loader, number, EMPTY_STACK, tally) ?: 1;
}

/* A later release may have more totals. */
int pfl_loader_add_total(struct pfl_loader *loader, struct pfl_cursor event, uint32_t time,
                         struct pfl_tally tally)
{
    size_t total = 0;
    while (total < PFL_BATCH_TOTALS && !pfl_row_string_is(event, pfl_batch_total_names[total]))
        total++;
    if (total == PFL_BATCH_TOTALS)
        return 0;
    loader->totals[total].samples += tally.samples;
    loader->totals[total].period += tally.period;
    if (total < PFL_TOTAL_LOST)
        return 0;
    struct pfl_loss loss = {middle_of_step(loader, time), tally.samples,
                            total == PFL_TOTAL_DISCARDED
                                ? PFL_LOSS_DROPPED
                                : (enum pfl_loss_kind)(total - PFL_TOTAL_LOST)};
    return pfl_vector_push(&loader->builder.profile->losses, loss) ? 0 : -ENOMEM;
}

static int add_row(struct pfl_loader *loader, struct pfl_sample_row row, uint32_t time)
{
    bool is_total = !pfl_cursor_left(&row.stacks);
    const char *set = pfl_row_label_set(row.labels, &loader->set);
    if (!set || !pfl_store_selection_matches(loader->selection, set, is_total))
        return set ? 0 : -ENOMEM;
    if (is_total)
        return pfl_loader_add_total(loader, row.event, time,
                                    (struct pfl_tally){row.samples, row.value});
    int cell = pfl_loader_cell(loader, row.event, set, time);
    int result = cell < 0 ? cell
                          : pfl_loader_add_whole(loader, (uint32_t)cell,
                                                 (struct pfl_tally){row.samples, row.value});
    while (result == 0 && pfl_cursor_left(&row.stacks)) {
        struct pfl_tally tally = {pfl_row_u32(&row.counts), pfl_row_u64(&row.values)};
        result = pfl_loader_add(loader, (uint32_t)cell, pfl_row_u64(&row.stacks), tally);
    }
    return PFL_MIN(result, 0);
}

int pfl_loader_add_batch(struct pfl_loader *loader, const struct pfl_store_batch *batch)
{
    struct pfl_cursor rows = pfl_store_batch_rows(batch, PFL_STORE_SAMPLES);
    int result = 0;
    for (struct pfl_sample_row row; result == 0 && pfl_sample_row_next(&rows, &row);)
        result = add_row(loader, row, batch->time);
    return rows.failed ? -EBADMSG : result;
}

void pfl_loader_put_wanted(const struct pfl_loader *loader, enum pfl_store_table table,
                           struct pfl_buffer *out)
{
    for (size_t i = 0; table == PFL_STORE_STACKS && i < loader->stacks.count; i++)
        if (!loader->stacks.items[i].is_defined)
            pfl_row_put_u64(out, loader->stacks.items[i].row.id);
    for (size_t i = 0; table == PFL_STORE_FRAMES && i < loader->frame_ids.capacity; i++)
        if (loader->frame_ids.slots[i].value == WANTED)
            pfl_row_put_u64(out, loader->frame_ids.slots[i].key);
}

static bool define_stack(struct pfl_loader *loader, struct pfl_stack_row row)
{
    uint64_t number = pfl_map_get(&loader->stack_ids, row.id);
    if (!number || loader->stacks.items[number - 1].is_defined)
        return true;
    size_t size = pfl_cursor_left(&row.frames);
    const void *frames = pfl_arena_copy(&loader->arena, row.frames.at, size);
    if (!frames)
        return false;
    row.frames = pfl_cursor_over(frames, size);
    loader->stacks.items[number - 1].row = row;
    loader->stacks.items[number - 1].is_defined = true;
    while (pfl_cursor_left(&row.frames)) {
        uint64_t id = pfl_row_u64(&row.frames);
        if (!pfl_map_get(&loader->frame_ids, id) && !pfl_map_set(&loader->frame_ids, id, WANTED))
            return false;
    }
    return true;
}

static bool define_frame(struct pfl_loader *loader, const struct pfl_frame_row *row)
{
    if (pfl_map_get(&loader->frame_ids, row->id) != WANTED)
        return true;
    uint32_t number = pfl_frame_loader_add(&loader->frames, &loader->builder, row);
    return number && pfl_map_set(&loader->frame_ids, row->id, number);
}

int pfl_loader_define(struct pfl_loader *loader, enum pfl_store_table table, struct pfl_cursor rows)
{
    bool fits = true;
    for (struct pfl_stack_row row;
         fits && table == PFL_STORE_STACKS && pfl_stack_row_next(&rows, &row);)
        fits = define_stack(loader, row);
    for (struct pfl_frame_row row;
         fits && table == PFL_STORE_FRAMES && pfl_frame_row_next(&rows, &row);)
        fits = define_frame(loader, &row);
    return !fits ? -ENOMEM : rows.failed ? -EBADMSG : 0;
}

/* Its locations, outermost first. False if a row of it is missing. */
static bool find_path(struct pfl_loader *loader, struct pfl_cursor frames, uint32_t *path)
{
    bool is_whole = true;
    for (size_t i = pfl_cursor_left(&frames) / 8; i--;) {
        uint64_t number = pfl_map_get(&loader->frame_ids, pfl_row_u64(&frames));
        is_whole &= number != WANTED;
        path[i] = number != WANTED
                      ? (uint32_t)number
                      : pfl_frame_loader_add_unknown(&loader->frames, &loader->builder);
    }
    return is_whole;
}

static struct pfl_stack_key key_of(const struct pfl_loader *loader, const struct loaded_cell *cell,
                                   const struct loaded_stack *stack)
{
    struct pfl_stack_key key;
    memcpy(&key, loader->series.entries.items[cell->series].bytes, sizeof key);
    key.truncation = stack->is_defined ? stack->row.truncation : PERFLET_TRUNCATION_NOT_RECORDED;
    key.inference = stack->row.inference;
    key.exact_depth = key.inference ? stack->row.exact : UINT32_MAX;
    key.wait = stack->row.wait;
    key.wait_kind = stack->row.wait_kind;
    return key;
}

/* All sums of a stack come together, so that its path is looked up once for any number of hosts. */
static int count_sums(struct pfl_loader *loader, const struct loaded_stack *stack)
{
    uint32_t path[PFL_DEEPEST_STACK];
    size_t depth = pfl_cursor_left(&stack->row.frames) / 8;
    bool is_whole = stack->is_defined && find_path(loader, stack->row.frames, path);
    const struct loaded_sum *sum;
    for (uint32_t number = stack->last_sum; number; number = sum->previous) {
        sum = &loader->sums.items[number - 1];
        const struct loaded_cell *cell = loader->cells.entries.items[sum->cell].bytes;
        int index = pfl_builder_stack(&loader->builder, key_of(loader, cell, stack), path, depth);
        if (index < 0)
            return index;
        uint32_t more = (uint32_t)PFL_MIN(sum->tally.samples - 1, UINT32_MAX);
        struct pfl_moment moment = {middle_of_step(loader, cell->time), sum->tally.period,
                                    (uint32_t)index, more};
        loader->builder.profile->tallies.items[index].samples += sum->tally.samples - 1 - more;
        loader->undefined += is_whole ? 0 : sum->tally.samples;
        if (pfl_builder_count(&loader->builder, moment) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_events(struct pfl_loader *loader, bool is_user_only)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .exclude_kernel = is_user_only};
    for (size_t i = 0; i < loader->events.entries.count; i++) {
        struct perflet_event event = {.name = loader->events.entries.items[i].bytes,
                                      .unit = "ns",
                                      .attr = &attr,
                                      .ids = &(uint64_t){0},
                                      .scale = 1,
                                      .leader = i};
        if (pfl_profile_add_event(loader->builder.profile, &event) < 0)
            return -ENOMEM;
    }
    return 0;
}

static void add_notices(struct pfl_loader *loader)
{
    struct pfl_notices *notices = pfl_loader_notices(loader);
    const struct pfl_tally *totals = loader->totals;
    uint64_t user_only = totals[PFL_TOTAL_USER_ONLY].samples;
    if (user_only && user_only < totals[PFL_TOTAL_CPU_TIME].samples)
        pfl_notices_add(notices, "%" PRIu64 " of the %" PRIu64 " batches have only user space",
                        user_only, totals[PFL_TOTAL_CPU_TIME].samples);
    if (totals[PFL_TOTAL_DISCARDED].samples)
        pfl_notices_add(notices,
                        "agents had to discard %" PRIu64 " samples, with %.2f s of CPU time, that "
                        "they could not deliver; those may be from before this range",
                        totals[PFL_TOTAL_DISCARDED].samples,
                        (double)totals[PFL_TOTAL_DISCARDED].period / 1e9);
    if (loader->undefined)
        pfl_notices_add(notices, "the store has lost the stacks or frames of %" PRIu64 " samples",
                        loader->undefined);
}

static void set_times(struct pfl_loader *loader)
{
    struct perflet_profile *profile = loader->builder.profile;
    uint64_t start = loader->extent.start;
    uint64_t end = loader->extent.end;
    if (profile->flags & PERFLET_PROFILE_TIMES) {
        start -= start % loader->step;
        end += (loader->step - end % loader->step) % loader->step;
        profile->step = loader->step * PFL_SECOND;
    }
    profile->origin = profile->wall_origin = start * PFL_SECOND;
    profile->duration = (end - start) * PFL_SECOND;

    bool has_all_processes = true;
    pfl_vector_each (condition, &loader->selection->conditions)
        has_all_processes &= !pfl_is_process_label(condition->key);
    *(has_all_processes ? &profile->cpu_time : &profile->whole_cpu_time) = (struct pfl_cpu_time){
        loader->totals[PFL_TOTAL_CPU_TIME].period, loader->totals[PFL_TOTAL_UNSAMPLED].period,
        PERFLET_UNSAMPLED_UNKNOWN};
}

int pfl_loader_finish(struct pfl_loader *loader, struct perflet_profile **finished)
{
    struct perflet_profile *profile = loader->builder.profile;
    uint64_t user_only = loader->totals[PFL_TOTAL_USER_ONLY].samples;
    pfl_map_free(&loader->by_cell_and_stack);
    int result =
        add_events(loader, user_only && user_only == loader->totals[PFL_TOTAL_CPU_TIME].samples);
    for (size_t i = 0; result == 0 && i < loader->stacks.count; i++)
        result = count_sums(loader, &loader->stacks.items[i]);
    profile->lacks_stacks = loader->selection->skips_stacks;
    set_times(loader);
    add_notices(loader);
    profile->selection =
        pfl_store_selection_describe(loader->selection, loader->extent, &profile->arena);
    if (result < 0 || !profile->selection || pfl_builder_finish(&loader->builder) < 0)
        return -ENOMEM;
    loader->builder.profile = NULL;
    *finished = profile;
    return 0;
}

int pfl_store_batch_load(const struct pfl_store_batch *batch, struct perflet_profile **profile)
{
    struct pfl_store_selection all = {0};
    struct pfl_store_extent extent = {.start = batch->time,
                                      .end = batch->time + PFL_MAX(batch->duration, 1)};
    struct pfl_loader *loader = pfl_loader_open(&all, extent, 0);
    int result = loader ? pfl_loader_add_batch(loader, batch) : -ENOMEM;
    for (enum pfl_store_table table = PFL_STORE_SAMPLES; result == 0 && table--;)
        result = pfl_loader_define(loader, table, pfl_store_batch_rows(batch, table));
    if (result == 0)
        result = pfl_loader_finish(loader, profile);
    pfl_loader_close(loader);
    return result;
}
