/* JavaScript functions: their names, files and lines. */
#ifndef PFL_LANGUAGE_V8_FUNCTION_H
#define PFL_LANGUAGE_V8_FUNCTION_H

#include "language/v8/strings.h"

struct pfl_v8_script {
    const char *file; /* or NULL */
    int32_t line_offset;
    struct pfl_v8_lines lines;
};

/* It is kept by the heap, and never changes. */
struct pfl_v8_function {
    const char *name, *declaration;
    const struct pfl_v8_script *script;
    uint64_t script_pointer; /* where that was when the function was read */
    uint32_t start;          /* a position: a number of characters into the script */
};

/* Those that have been read. All zeros is an empty set. */
struct pfl_v8_functions {
    struct pfl_map functions, scripts;
};

void pfl_v8_functions_free(struct pfl_v8_functions *known);

/* The function of a SharedFunctionInfo. NULL for a builtin, and for what cannot be read. */
const struct pfl_v8_function *pfl_v8_functions_get(struct pfl_v8_functions *known,
                                                   struct pfl_v8_heap *heap,
                                                   const struct pfl_v8_object *shared);

/* The address of its frame at a position. One that is negative stands for its start. */
uint64_t pfl_v8_function_frame(const struct pfl_v8_function *function, int64_t position,
                               struct pfl_language_process *process);

#endif
