#include "sink/live_blocks.h"

#include "derived/heap/alloc.h"
#include "derived/heap/free.h"

#include <errno.h>

void pfl_live_blocks_init(struct pfl_live_blocks *live, const struct perflet_event *events,
                          size_t count)
{
    *live = (struct pfl_live_blocks){.alloc_event = SIZE_MAX, .free_event = SIZE_MAX};
    for (size_t i = 1; i < count; i++)
        if (pfl_derived_event_find(&events[i - 1]) == &pfl_alloc_event &&
            pfl_derived_event_find(&events[i]) == &pfl_free_event)
            *live = (struct pfl_live_blocks){.alloc_event = i - 1, .free_event = i};
}

void pfl_live_blocks_free(struct pfl_live_blocks *live)
{
    pfl_vector_free(&live->links);
    pfl_map_free(&live->by_number);
    pfl_map_free(&live->last_by_pid);
}

static void end_block(struct pfl_live_blocks *live, struct pfl_heap *heap, size_t index,
                      uint64_t time, bool is_freed)
{
    struct pfl_block *block = &heap->blocks.items[index];
    if (block->ended != UINT64_MAX)
        return;
    block->ended = PFL_MAX(time, block->born);
    block->is_freed = is_freed;
    pfl_map_remove(&live->by_number, live->links.items[index].number);
}

int pfl_live_blocks_take(struct pfl_live_blocks *live, struct pfl_heap *heap,
                         const struct pfl_sample *sample, uint64_t time, int64_t stack)
{
    const struct perflet_record *record = sample->record;
    uint32_t number = (uint32_t)record->sample.addr;
    size_t last = (size_t)pfl_map_get(&live->last_by_pid, record->pid);
    if (record->event == live->alloc_event) {
        struct pfl_block block = {time, UINT64_MAX, sample->period, false};
        return pfl_vector_push(&heap->blocks, block) &&
                       pfl_vector_push(&live->links,
                                       (struct pfl_block_link){stack, last, number}) &&
                       pfl_map_set(&live->by_number, number, live->links.count) &&
                       pfl_map_set(&live->last_by_pid, record->pid, live->links.count)
                   ? 0
                   : -ENOMEM;
    }
    if (number) {
        size_t found = (size_t)pfl_map_get(&live->by_number, number);
        if (found)
            end_block(live, heap, found - 1, time, true);
        return 0;
    }
    for (; last; last = live->links.items[last - 1].previous)
        end_block(live, heap, last - 1, time, false);
    pfl_map_remove(&live->last_by_pid, record->pid);
    return 0;
}

static int find_peak(struct perflet_profile *profile)
{
    struct pfl_heap *heap = &profile->heap;
    pfl_heap_sizes sizes = {0};
    bool fits = pfl_heap_trace(heap, profile->from, profile->until, &sizes);
    pfl_vector_each (size, &sizes)
        if (size->bytes > heap->peak.bytes)
            heap->peak = *size;
    pfl_vector_free(&sizes);
    return fits ? 0 : -ENOMEM;
}

int pfl_live_blocks_finish(struct pfl_live_blocks *live, struct pfl_stack_counter *counter)
{
    struct perflet_profile *profile = counter->builder.profile;
    struct pfl_heap *heap = &profile->heap;
    if (!live->links.count)
        return 0;
    for (size_t i = 0; i < live->links.count; i++) {
        const struct pfl_block *block = &heap->blocks.items[i];
        bool is_live =
            profile->until < profile->duration ? block->ended > profile->until : !block->is_freed;
        if (!is_live || !live->links.items[i].stack)
            continue;
        struct pfl_moment moment = {.time = block->born, .period = block->bytes};
        if (pfl_stack_counter_add_as(counter, live->links.items[i].stack, live->free_event,
                                     moment) < 0)
            return -ENOMEM;
    }
    pfl_live_blocks_free(live);
    int result = find_peak(profile);
    if (profile->flags & PERFLET_PROFILE_TIMES)
        pfl_vector_sort_by_key(&heap->blocks);
    else
        pfl_vector_free(&heap->blocks);
    return result;
}
