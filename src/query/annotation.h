/* Where in one function the samples are, for its source lines and for its instructions. */
#ifndef PFL_QUERY_ANNOTATION_H
#define PFL_QUERY_ANNOTATION_H

#include "query/view.h"

/* A line of a source file, or an offset in a binary. */
struct pfl_spot {
    const char *place; /* the path of that file */
    uint64_t position;
    const struct perflet_frame *frame; /* the function's frame at this spot */
    uint64_t self, total;
    size_t last_stack; /* that added to `total`, plus one */
};

struct pfl_annotation {
    const struct pfl_view *view;
    PFL_VECTOR(struct pfl_spot) spots; /* by place, then position */
    uint64_t self, total;
};

/*
 * Adds up the view's function. The own weight of an instruction includes that of what was inlined
 * there. Returns 0 or -ENOMEM, and `spots` needs freeing either way.
 */
int pfl_annotation_collect(struct pfl_annotation *annotation, struct pfl_view *view,
                           bool by_offset);

/* The first spot after `first` that is in another file, or the end of the list. */
const struct pfl_spot *pfl_annotation_place_end(const struct pfl_annotation *annotation,
                                                const struct pfl_spot *first);

#endif
