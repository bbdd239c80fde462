#include "names/folded.h"

static const struct perflet_frame *copy_as_certain(struct pfl_name_table *table,
                                                   const struct perflet_frame *folded)
{
    size_t count = (size_t)(pfl_frame_outermost(folded) - folded) + 1;
    struct perflet_frame *copy = pfl_arena_copy(&table->frames, folded, count * sizeof *folded);
    for (size_t i = 0; copy && i < count; i++) {
        copy[i].flags &= ~(uint32_t)PERFLET_FRAME_FOLDED;
        copy[i].inlined_into = i + 1 < count ? &copy[i + 1] : NULL;
    }
    return copy;
}

/* The lines and inlined calls of the folded frames are another function's, so they are left out. */
static const struct perflet_frame *copy_as_callee(struct pfl_name_table *table,
                                                  const struct perflet_frame *folded,
                                                  const struct perflet_frame *callee)
{
    struct perflet_frame frame = *callee;
    frame.offset = folded->offset;
    frame.function_offset = folded->function_offset;
    return pfl_arena_copy(&table->frames, &frame, sizeof frame);
}

const struct perflet_frame *pfl_folded_choose(struct pfl_name_table *table,
                                              const struct perflet_frame *folded,
                                              const struct perflet_frame *caller)
{
    const struct perflet_frame *callee =
        caller->binary == folded->binary
            ? pfl_name_table_find(table, caller->offset | PFL_CALLEE_KEY)
            : NULL;
    if (!callee || callee->function_offset != folded->offset - folded->function_offset)
        return folded;

    const void *const identity[] = {folded, callee->function, callee->signature,
                                    callee->declaration};
    uint64_t key = pfl_hash_bytes(identity, sizeof identity);
    const struct perflet_frame *chosen = pfl_map_get_pointer(&table->chosen, key);
    if (chosen)
        return chosen;
    const struct perflet_frame *described = pfl_frame_outermost(folded);
    bool is_described =
        described->function == callee->function && described->signature == callee->signature;
    chosen = is_described ? copy_as_certain(table, folded) : copy_as_callee(table, folded, callee);
    return chosen && pfl_map_set_pointer(&table->chosen, key, chosen) ? chosen : NULL;
}
