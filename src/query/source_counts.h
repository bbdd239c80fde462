/* Counts of code, moved to the source: a tree of functions, their lines and their inlined calls. */
#ifndef PFL_QUERY_SOURCE_COUNTS_H
#define PFL_QUERY_SOURCE_COUNTS_H

#include "query/code_counts.h"

enum pfl_source_node_kind {
    PFL_SOURCE_LINE,     /* in a function */
    PFL_SOURCE_FUNCTION, /* at the top, or inlined at a line of its parent */
    PFL_SOURCE_CALLEE,   /* of a line */
};

struct pfl_source_key {
    uint32_t parent; /* its index + 1, or 0 */
    uint32_t kind;
    uint32_t line, discriminator;
    uint64_t name; /* its number in `names`; 0 for a line */
};

struct pfl_source_node {
    struct pfl_source_key key;
    uint64_t count;   /* of a function: that of all lines in it */
    uint64_t entries; /* of a function at the top: the calls to it */
};

/* Starts as all zeros. */
struct pfl_source_counts {
    PFL_VECTOR(struct pfl_source_node) nodes; /* parents before their children */
    struct pfl_pool keys, names;
    uint64_t placed; /* of the runs */
    bool has_discriminators;
};

/* Adds what DWARF can place of one binary. Returns 0 or -ENOMEM. */
int pfl_source_counts_add(struct pfl_source_counts *counts, const struct pfl_binary_counts *code,
                          bool is_by_branches, struct pfl_notices *notices);

/* Gives the functions their counts, after the last binary. */
void pfl_source_counts_sum(struct pfl_source_counts *counts);
void pfl_source_counts_free(struct pfl_source_counts *counts);

#endif
