/* For the targets whose input is an ELF file. */
#ifndef FUZZ_BINARY_H
#define FUZZ_BINARY_H

#include "fuzz.h"

#include "binary/binary.h"

enum {
    MOST_OFFSETS = 96,
};

struct fuzzed_binary {
    struct pfl_binaries binaries;
    struct pfl_binary *binary;
    uint64_t offsets[MOST_OFFSETS]; /* spread over its code */
    size_t count;
};

/* False unless it is ELF and has code. The caller frees `binaries` either way. */
static inline bool open_binary(struct fuzzed_binary *fuzzed, const uint8_t *bytes, size_t size)
{
    struct pfl_image *image;
    *fuzzed = (struct fuzzed_binary){0};
    require(pfl_binaries_set_root(&fuzzed->binaries, FUZZ_ROOT) == 0);
    fuzzed->binary = pfl_binaries_get(&fuzzed->binaries, "/fuzzed", NULL);
    int result = pfl_image_open_memory(bytes, size, &image);
    if (!pfl_binary_adopt(fuzzed->binary, result, image))
        return false;
    pfl_vector_each (segment, &image->segments) {
        uint64_t step = segment->size / MOST_OFFSETS + 1;
        for (uint64_t at = 0;
             segment->executable && at < segment->size && fuzzed->count < MOST_OFFSETS; at += step)
            fuzzed->offsets[fuzzed->count++] = segment->offset + at;
    }
    return fuzzed->count;
}

#endif
