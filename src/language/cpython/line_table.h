/* The three forms in which a code object says which line each instruction belongs to. */
#ifndef PFL_LANGUAGE_CPYTHON_LINE_TABLE_H
#define PFL_LANGUAGE_CPYTHON_LINE_TABLE_H

#include "base/cursor.h"
#include "base/vector.h"

/* Instructions of one line, up to the start of the next run. */
struct pfl_python_run {
    uint64_t start; /* an offset in the bytecode */
    uint32_t line;
    uint64_t frame; /* for the caller: 0, or the address that stands for this line */
};

struct pfl_python_runs {
    struct pfl_python_run *items;
    size_t count, capacity;
};

/*
 * Replaces the runs. The first starts at 0, and instructions without a line get that of the one
 * before. False without memory.
 */
bool pfl_python_decode_lines(unsigned minor, struct pfl_cursor table, uint32_t first_line,
                             struct pfl_python_runs *runs);

#endif
