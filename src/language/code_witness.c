#include "language/code_witness.h"

enum {
    LONGEST_RANGE = 128,
    LONGEST_SPAN = 1024, /* of ranges that are read as one, which saves pinning their page again */
};

static uint64_t hash_of(uint64_t address, const void *bytes, size_t size)
{
    return pfl_hash(pfl_hash_bytes(bytes, size) ^ address);
}

/* Of a long name it keeps the end, where generated ones have their numbers. */
void pfl_code_witness_add(struct pfl_code_witness *witness, uint64_t address, const void *bytes,
                          size_t size)
{
    size_t kept = PFL_MIN(size, LONGEST_RANGE);
    if (!kept || witness->count == PFL_CODE_WITNESS_RANGES)
        return;
    address += size - kept;
    size_t at = witness->count++;
    for (; at && witness->addresses[at - 1] > address; at--) {
        witness->addresses[at] = witness->addresses[at - 1];
        witness->sizes[at] = witness->sizes[at - 1];
    }
    witness->addresses[at] = address;
    witness->sizes[at] = (uint8_t)kept;
    witness->hash += hash_of(address, (const uint8_t *)bytes + size - kept, kept);
}

bool pfl_code_witness_holds(const struct pfl_code_witness *witness,
                            const struct pfl_language_process *process)
{
    struct pfl_read_range spans[PFL_CODE_WITNESS_RANGES];
    size_t places[PFL_CODE_WITNESS_RANGES]; /* of the ranges in what is read */
    size_t count = 0;
    size_t size = 0;
    for (size_t i = 0; i < witness->count; i++) {
        uint64_t address = witness->addresses[i];
        if (!count || address - spans[count - 1].address > LONGEST_SPAN - LONGEST_RANGE)
            spans[count++] = (struct pfl_read_range){address, 0};
        struct pfl_read_range *span = &spans[count - 1];
        size_t start = size - span->size;
        places[i] = start + (size_t)(address - span->address);
        size = PFL_MAX(size, places[i] + witness->sizes[i]);
        span->size = size - start;
    }

    uint8_t bytes[PFL_CODE_WITNESS_RANGES * LONGEST_SPAN];
    ssize_t done = count ? pfl_language_read_ranges(process, spans, count, bytes) : 0;
    if (done != (ssize_t)size)
        return done == -ESRCH;
    uint64_t hash = 0;
    for (size_t i = 0; i < witness->count; i++)
        hash += hash_of(witness->addresses[i], bytes + places[i], witness->sizes[i]);
    return hash == witness->hash;
}
