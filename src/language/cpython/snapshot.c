#include "language/cpython/snapshot.h"

void pfl_snapshot_take(struct pfl_snapshot *snapshot, const struct pfl_language_process *process,
                       struct pfl_snapshot_plan *plan)
{
    ssize_t size =
        plan->count ? pfl_language_read_ranges(process, plan->blocks, plan->count, snapshot->blocks)
                    : 0;
    snapshot->process = process;
    snapshot->plan = plan;
    snapshot->count = size < 0 ? 0 : (size_t)size / PFL_SNAPSHOT_BLOCK;
    for (size_t i = 0; i < snapshot->count; i++) {
        snapshot->addresses[i] = plan->blocks[i].address;
        snapshot->is_used[i] = false;
    }
    plan->count = 0;
}

static const uint8_t *block_at(struct pfl_snapshot *snapshot, uint64_t address)
{
    size_t i = 0;
    while (i < snapshot->count && snapshot->addresses[i] != address)
        i++;
    if (i == snapshot->count) {
        if (i == PFL_SNAPSHOT_BLOCKS ||
            !pfl_language_read(snapshot->process, address, PFL_SNAPSHOT_BLOCK, snapshot->blocks[i]))
            return NULL;
        snapshot->addresses[snapshot->count++] = address;
        snapshot->is_used[i] = false;
    }
    struct pfl_snapshot_plan *plan = snapshot->plan;
    if (!snapshot->is_used[i] && plan->count < PFL_COUNT(plan->blocks))
        plan->blocks[plan->count++] = (struct pfl_read_range){address, PFL_SNAPSHOT_BLOCK};
    snapshot->is_used[i] = true;
    return snapshot->blocks[i];
}

bool pfl_snapshot_read(struct pfl_snapshot *snapshot, uint64_t address, size_t size, void *into)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (size_t)((address + done) % PFL_SNAPSHOT_BLOCK);
        size_t part = PFL_MIN(size - done, PFL_SNAPSHOT_BLOCK - offset);
        const uint8_t *block = block_at(snapshot, address + done - offset);
        if (!block)
            return false;
        memcpy((uint8_t *)into + done, block + offset, part);
        done += part;
    }
    return true;
}
