/* Draws a linked tree as a flame graph in SVG, which a browser can zoom and search. */
#ifndef PFL_FORMAT_FLAME_GRAPH_H
#define PFL_FORMAT_FLAME_GRAPH_H

#include "query/call_tree.h"
#include "query/heading.h"

struct pfl_flame_box {
    const char *name;
    struct pfl_words details;
    uint32_t color; /* 0xRRGGBB */
    bool is_inlined;
};

struct pfl_flame {
    const struct pfl_call_tree *tree;
    const char *lines[4]; /* above the graph: a title and what follows it, up to a NULL */
    void (*describe)(const void *context, uint32_t branch, struct pfl_flame_box *box);
    const void *context;
};

/* The least weight of a box, such that a browser copes with their number. The tree is summed. */
uint64_t pfl_flame_least(const struct pfl_call_tree *tree);

/* The roots are at the top. Returns 0 or -ENOMEM. */
int pfl_flame_write(FILE *stream, const struct pfl_flame *flame);

#endif
