/* The text of a folded line, up to its count. All zeros is an empty one. */
#ifndef PFL_FORMAT_FOLDED_H
#define PFL_FORMAT_FOLDED_H

#include "base/buffer.h"
#include "query/call_tree.h"

struct pfl_folded_line {
    struct pfl_buffer text;
    PFL_VECTOR(size_t) ends;      /* of the names in it */
    struct pfl_buffer names;      /* of all keys, as a line has them */
    PFL_VECTOR(size_t) name_ends; /* by key */
};

/* Gives the name of the next key, from 0 on. False without memory, as below. */
bool pfl_folded_line_name(struct pfl_folded_line *line, const char *name);

/* Makes it the line of a branch, which comes next in its tree's order. It ends in a space. */
bool pfl_folded_line_set(struct pfl_folded_line *line, const struct pfl_branch *branch);
void pfl_folded_line_free(struct pfl_folded_line *line);

#endif
