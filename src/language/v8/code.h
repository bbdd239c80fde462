/* One function's bytecode or machine code, and the frames that each offset in it stands for. */
#ifndef PFL_LANGUAGE_V8_CODE_H
#define PFL_LANGUAGE_V8_CODE_H

#include "language/v8/function.h"

#define PFL_V8_NOWHERE ((struct pfl_v8_place){-1, -1, 0})

enum {
    PFL_V8_EXIT_SIZE = 4,
};

/* A position in the function itself, or in one of its inlined calls. */
struct pfl_v8_place {
    int32_t position; /* or -1 */
    int32_t inlining; /* an index, or -1 */
    uint64_t frame;   /* 0 until it is needed */
};

struct pfl_v8_row {
    uint64_t offset; /* from which on the code is at that place */
    struct pfl_v8_place place;
};

struct pfl_v8_inlining {
    const struct pfl_v8_function *function;
    struct pfl_v8_place call; /* in an earlier inlining, if in any */
};

/* It is kept by the heap. */
struct pfl_v8_code {
    enum pfl_v8_tier {
        PFL_V8_INTERPRETED,
        PFL_V8_BASELINE,
        PFL_V8_MAGLEV,
        PFL_V8_TURBOFAN,
        PFL_V8_REGEXP,
        PFL_V8_STUB, /* this and the one before have no function */
    } tier;
    uint64_t object;       /* the pointer to its BytecodeArray or Code */
    uint64_t start, size;  /* of machine code; bytecode has only a size */
    uint32_t prologue_end; /* of baseline code, which calls a builtin to make its frame */

    /*
     * Optimised code ends with exits that deoptimise it. When that is due while it has made a call,
     * the return address is changed to one of them.
     */
    uint32_t exits_start;
    uint32_t exit_count;
    uint32_t *exit_calls; /* for each exit: the offset that was to be returned to, or 0 */

    uint64_t shared; /* the pointer to its SharedFunctionInfo */
    const struct pfl_v8_function *function;
    struct pfl_v8_place entry;
    struct pfl_v8_row *rows;
    struct pfl_v8_inlining *inlinings;
    size_t row_count, inlining_count;

    /* For code_cache.c. Times are those of samples. */
    uint64_t fingerprint;
    uint64_t closure;     /* the last one that was seen to run it */
    uint64_t known_since; /* it was in place then; UINT64_MAX if that is known of no sample */
    uint64_t checked;     /* and still then */
    uint64_t gone;        /* but no longer then; or 0 */
};

/* Starts as all zeros but for the heap's own beginning. */
struct pfl_v8_code_reader {
    struct pfl_v8_heap heap;
    struct pfl_v8_functions functions;
    pfl_v8_bytes table, instructions; /* scratch */
};

/* Code of which nothing is known yet, or NULL. */
struct pfl_v8_code *pfl_v8_code_create(struct pfl_v8_heap *heap, enum pfl_v8_tier tier,
                                       uint64_t object);

/* Decodes a source position. */
struct pfl_v8_place pfl_v8_place_of(uint64_t bits);

/* Reads a table of source positions. Where V8 has made none, there are no rows. */
bool pfl_v8_code_read_rows(struct pfl_v8_code *code, struct pfl_v8_code_reader *reader,
                           uint64_t pointer);

/* The place at an offset. One outside the code stands for the function's start. */
struct pfl_v8_place *pfl_v8_code_place(struct pfl_v8_code *code, uint64_t offset);

/* Adds the frames at an offset to a chain's entry. */
void pfl_v8_code_add_frames(struct pfl_v8_code *code, uint64_t offset,
                            struct pfl_language_process *process, const struct pfl_chain *chain,
                            size_t entry);

#endif
