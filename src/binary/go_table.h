/*
 * The function table that Go's runtime needs, and that stripping therefore leaves: names, lines,
 * inlined calls and frame sizes. This reads the forms of Go 1.18 and later.
 */
#ifndef PFL_BINARY_GO_TABLE_H
#define PFL_BINARY_GO_TABLE_H

#include "binary/image.h"

/* All zeros is no table. */
struct pfl_go_table {
    const struct pfl_image *image;
    struct pfl_cursor names, units, files, values, functions;
    uint64_t count;
    uint64_t text;    /* where the functions' offsets count from */
    uint64_t data;    /* and those of their trees of inlined calls; 0 if unknown */
    unsigned quantum; /* the unit of distances in code */
    bool is_since_1_20;
};

struct pfl_go_function {
    uint64_t start, end;
    const char *name;
    bool is_root;
    bool switches_stacks;
    uint32_t depths, files, lines, inlined; /* offsets of its tables of values, or 0 */
    uint32_t unit, tree;
};

struct pfl_go_place {
    const char *function, *file; /* the file may be NULL */
    uint32_t line;
    bool is_inlined;
    uint64_t caller; /* if so, an address that stands for the call */
};

/* Leaves the table empty if the image has none that can be read. */
void pfl_go_table_open(struct pfl_go_table *table, const struct pfl_image *image);

bool pfl_go_table_find(const struct pfl_go_table *table, uint64_t address,
                       struct pfl_go_function *function);

/* How far the function has moved the stack pointer down at `address`; negative if unknown. */
int64_t pfl_go_table_depth(const struct pfl_go_table *table, const struct pfl_go_function *function,
                           uint64_t address);

struct pfl_go_place pfl_go_table_place(const struct pfl_go_table *table,
                                       const struct pfl_go_function *function, uint64_t address);

#endif
