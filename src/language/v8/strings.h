/* V8's strings, which are trees over pieces of Latin-1 or UTF-16. */
#ifndef PFL_LANGUAGE_V8_STRINGS_H
#define PFL_LANGUAGE_V8_STRINGS_H

#include "language/v8/heap.h"

/*
 * Reads a string into `text`: in UTF-8, cut if it is very long, and kept by the heap. That is NULL
 * for an empty one, and for undefined or a number. False if it cannot be read.
 */
bool pfl_v8_string_text(struct pfl_v8_heap *heap, uint64_t pointer, char **text);

/* Where the lines after the first begin, in characters. */
struct pfl_v8_lines {
    const uint32_t *starts; /* kept by the heap; NULL if they are unknown */
    size_t count;
};

/* They stay unknown for undefined, and for a huge string. False if it cannot be read. */
bool pfl_v8_string_lines(struct pfl_v8_heap *heap, uint64_t pointer, struct pfl_v8_lines *lines);

#endif
