/* What the targets share. Each runs in a directory that scripts/fuzz has prepared. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include "base/cursor.h"

#include <stdio.h>
#include <stdlib.h>

/* Stands for the recorded machine's files. */
#define FUZZ_ROOT "no-such-root"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define require(condition)                                                           \
    do {                                                                             \
        if (!(condition)) {                                                          \
            fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition); \
            abort();                                                                 \
        }                                                                            \
    } while (0)

/* These read every byte, so that the sanitizer sees a pointer that leads astray. NULL is fine. */
void touch(const void *bytes, uint64_t size);
void touch_text(const char *text);

/* The path of a file with these bytes, until the next call. */
const char *as_file(const void *bytes, size_t size);

#endif
