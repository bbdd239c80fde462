/*
 * The data of the page, which viewer/decode.js reads: a list of ULEB128 numbers, and then a JSON
 * object that says how many of each kind there are.
 *
 *     the size of the numbers in bytes, as 32 bits with the lowest byte first
 *     frames:  function, file + 1, line, whether inlined
 *     nodes:   each before its children: levels up from the last node to its parent, frame;
 *              node 0 is the top and is left out
 *     stacks:  the change in node, levels from there to the innermost inferred node + 1, event,
 *              trust
 *     samples: thread by thread, the stacks of all; then their changes in microseconds from the
 *              thread's last sample; then likewise in period, as zigzag
 */
#ifndef PFL_FORMAT_PAGE_PAGE_H
#define PFL_FORMAT_PAGE_PAGE_H

#include "query/tracks.h"

struct pfl_page_frame {
    uint32_t label, file, line, is_inlined;
};

/* Starts as all zeros but for `view`. */
struct pfl_page {
    struct pfl_view *view;
    pfl_tracks tracks;
    struct pfl_pool frames;
    struct pfl_pool files;                          /* their names */
    PFL_VECTOR(const struct perflet_frame *) users; /* for each file, a frame in it */
    struct pfl_call_tree tree;                      /* of frames; weighs samples */
    size_t stack_count;
};

/* These return 0 or -ENOMEM. */
int pfl_page_write_numbers(struct pfl_page *page, struct pfl_buffer *out);
int pfl_page_write_tables(const struct pfl_page *page, FILE *stream);

#endif
