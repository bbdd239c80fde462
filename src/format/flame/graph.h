/* Draws a tree as a flame graph in SVG, which viewer/svg.js lets a browser zoom and search. */
#ifndef PFL_FORMAT_FLAME_GRAPH_H
#define PFL_FORMAT_FLAME_GRAPH_H

#include "query/call_tree.h"
#include "query/heading.h"

struct pfl_flame_box {
    struct pfl_words details;
    uint32_t color; /* 0xRRGGBB */
    bool is_inlined;
};

/* The fields after `context` start as zeros. */
struct pfl_flame {
    /* It is summed, and its order leaves nothing out: a search counts what is not drawn. */
    const struct pfl_call_tree *tree;
    uint64_t least; /* lighter branches are not drawn; it rises if there are many */
    const char *title;
    const char *whole; /* what the tree's weight is, as in "5% of all samples" */
    size_t key_count;
    const char *(*name_of)(const void *context, uint32_t key);
    void (*describe)(const void *context, uint32_t branch, struct pfl_flame_box *box);
    const void *context;

    PFL_VECTOR(struct pfl_words) lines;
    bool failed;
};

/* Adds a paragraph to the heading, unless `text` is empty. */
void pfl_flame_add_text(struct pfl_flame *flame, const char *title, const char *text);

/* Writes the graph, with its roots at the top, and frees the heading. Returns 0 or -ENOMEM. */
int pfl_flame_finish(struct pfl_flame *flame, FILE *stream);

#endif
