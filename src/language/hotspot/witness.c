#include "language/hotspot/witness.h"

#include <errno.h>

enum {
    LONGEST_RANGE = 128,
};

static uint64_t mix(uint64_t hash, const void *bytes, size_t size)
{
    return pfl_hash(hash) + pfl_hash_bytes(bytes, size);
}

/* Of a long name it keeps the end, where generated classes have their numbers. */
void pfl_hotspot_witness_add(struct pfl_hotspot_witness *witness, uint64_t address,
                             const void *bytes, size_t size)
{
    size_t kept = PFL_MIN(size, LONGEST_RANGE);
    if (!kept || witness->count == PFL_WITNESS_RANGES)
        return;
    witness->ranges[witness->count++] = (struct pfl_read_range){address + size - kept, kept};
    witness->hash = mix(witness->hash, (const uint8_t *)bytes + size - kept, kept);
}

/* Nothing can be learned about a process that has ended, so there the bytes count as unchanged. */
static bool is_unchanged(const struct pfl_hotspot_witness *witness,
                         const struct pfl_language_process *process)
{
    uint8_t bytes[PFL_WITNESS_RANGES * LONGEST_RANGE];
    ssize_t size = process->reader->read(process->reader->context, (pid_t)process->tid,
                                         witness->ranges, witness->count, bytes);
    struct pfl_cursor read = pfl_cursor_over(bytes, (size_t)PFL_MAX(size, 0));
    uint64_t hash = 0;
    for (size_t i = 0; i < witness->count; i++) {
        const void *range = pfl_cursor_take(&read, witness->ranges[i].size);
        if (!range)
            return size == -ESRCH;
        hash = mix(hash, range, witness->ranges[i].size);
    }
    return hash == witness->hash;
}

enum pfl_hotspot_verdict pfl_hotspot_witness_check_again(struct pfl_hotspot_witness *witness,
                                                         const struct pfl_language_process *process,
                                                         uint64_t time)
{
    uint64_t now = pfl_now();
    if (!witness->changed_by && is_unchanged(witness, process)) {
        witness->holds_until = PFL_MAX(now, time + witness->grace);
        return PFL_HOTSPOT_SAME;
    }
    witness->changed_by = witness->changed_by ?: now;
    return time < witness->changed_by && time - witness->holds_until < PFL_WITNESS_GRACE
               ? PFL_HOTSPOT_UNSURE
               : PFL_HOTSPOT_REPLACED;
}
