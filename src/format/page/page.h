/*
 * The data of the page, which viewer/model/decode.js reads. The tables say how many there are of
 * each of these numbers:
 *
 *     frames:  function, file + 1, line, whether inlined
 *     nodes:   each before its children: levels up from the last node to its parent, frame;
 *              node 0 is the top and is left out
 *     stacks:  the change in node, levels from there to the innermost inferred node + 1, event,
 *              trust
 *     samples: span by span, the stacks of all; then their changes in microseconds from the
 *              span's last sample; then likewise in period, as zigzag; then, if the tables have
 *              a step or waits, how many more samples than one each stands for
 */
#ifndef PFL_FORMAT_PAGE_PAGE_H
#define PFL_FORMAT_PAGE_PAGE_H

#include "format/json_writer.h"
#include "query/tracks.h"

struct pfl_page_frame {
    uint32_t label, file, line, is_inlined;
};

/* The consecutive samples of one thread while it had one name. */
struct pfl_page_span {
    const struct pfl_stack_key *key; /* of the first */
    const struct pfl_moment *moments;
    size_t count;
};

/* Starts as all zeros but for `view`. */
struct pfl_page {
    struct pfl_view *view;
    pfl_tracks tracks;
    PFL_VECTOR(struct pfl_page_span) spans;
    struct pfl_pool frames;
    struct pfl_pool files;                          /* their names */
    PFL_VECTOR(const struct perflet_frame *) users; /* for each file, a frame in it */
    struct pfl_call_tree tree;                      /* of frames; weighs samples */
    size_t stack_count;
};

/* These return 0 or -ENOMEM. */
int pfl_page_write_numbers(struct pfl_page *page, struct pfl_buffer *out);
int pfl_page_write_tables(const struct pfl_page *page, struct pfl_json *json);

/* Puts the nodes of an ordered tree of frames. The number of a node is its place. */
void pfl_page_put_nodes(const struct pfl_call_tree *tree, struct pfl_buffer *out);

#endif
