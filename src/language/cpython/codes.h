/*
 * The code objects of one process that have been read.
 *
 * Python frees code and reuses its memory, so each is read again from time to time: often while it
 * is new to us, and less often the longer it has lasted.
 */
#ifndef PFL_LANGUAGE_CPYTHON_CODES_H
#define PFL_LANGUAGE_CPYTHON_CODES_H

#include "base/arena.h"
#include "language/code_index.h"
#include "language/cpython/line_table.h"
#include "language/cpython/objects.h"

struct pfl_python_code {
    uint64_t address;
    uint64_t bytecode, size; /* up to 3.10, functions with equal bytecode may share it */
    uint64_t frame_size;     /* on the data stack */
    const char *name, *file, *declaration;
    uint64_t short_name, names, constants; /* objects in the process */
    bool is_generator;                     /* or a coroutine */
    bool is_shim;                          /* the interpreter's own, which no traceback shows */

    uint64_t hash;
    uint64_t first_read, next_read;
    uint64_t doubtful_until; /* samples before this may be of the code that had its place */
    const uint8_t *opcodes;  /* a copy of the bytecode, or NULL */
    struct pfl_python_runs runs;
    struct pfl_code_witness witness;
};

/* An instruction; `code` is NULL for none. */
struct pfl_python_position {
    struct pfl_python_code *code;
    uint64_t offset;
};

/* Starts as all zeros but for the first three. Its codes last until it is cleared. */
struct pfl_python_codes {
    struct pfl_python_heap heap;
    uint64_t type;      /* the address of PyCode_Type */
    uint64_t type_name; /* its tp_name, until a code object has confirmed `type` */
    uint64_t now;       /* the time of the current sample */

    struct pfl_arena arena;
    size_t bytes;
    struct pfl_map by_address;
    pfl_code_index bytecodes;
};

void pfl_python_codes_clear(struct pfl_python_codes *codes);

/* Whether it must be cleared before it can take more. */
bool pfl_python_codes_are_full(const struct pfl_python_codes *codes);

/* The code object at an address, which is read if it is new. NULL if there is none. */
struct pfl_python_code *pfl_python_codes_get(struct pfl_python_codes *codes, uint64_t address);

/* Looks only among the bytecode that is known. The end of it counts as inside. */
struct pfl_python_position pfl_python_codes_find(struct pfl_python_codes *codes, uint64_t pointer);

/* Looks for a code object in the memory before the pointer. From 3.11 on, it holds its bytecode. */
void pfl_python_codes_search(struct pfl_python_codes *codes, uint64_t pointer);

/* Where a frame of that code is, whose pointer may be into a thread's own copy of the bytecode. */
struct pfl_python_position pfl_python_codes_locate(struct pfl_python_codes *codes,
                                                   struct pfl_python_code *code, uint64_t pointer);

/* Whether a frame there has returned, and only lingers in memory. */
bool pfl_python_codes_has_returned(const struct pfl_python_codes *codes,
                                   struct pfl_python_position position);

/* A generator's frame starts on the data stack, and moves into the generator when that is made. */
bool pfl_python_codes_is_in_generator(const struct pfl_python_codes *codes,
                                      struct pfl_python_position position);

/* Whether a function uses the other's name, or defines it. */
bool pfl_python_codes_refers_to(const struct pfl_python_codes *codes,
                                const struct pfl_python_code *code,
                                const struct pfl_python_code *other);

/* The address that stands for a function at an unknown line in a chain. */
uint64_t pfl_python_codes_lineless_frame(const struct pfl_python_codes *codes,
                                         const struct pfl_python_code *code);

/* Likewise at a known one; 0 for a shim. */
uint64_t pfl_python_codes_frame(struct pfl_python_codes *codes,
                                struct pfl_python_position position);

#endif
