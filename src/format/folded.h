/* The text of a folded line, up to its count. All zeros is an empty one. */
#ifndef PFL_FORMAT_FOLDED_H
#define PFL_FORMAT_FOLDED_H

#include "base/buffer.h"
#include "base/vector.h"

struct pfl_folded_line {
    struct pfl_buffer text;
    PFL_VECTOR(size_t) ends; /* of the names in it */
};

/* Makes `name` the last of the line, at `depth` from 1 on. False without memory. */
bool pfl_folded_line_set(struct pfl_folded_line *line, size_t depth, const char *name);
void pfl_folded_line_free(struct pfl_folded_line *line);

#endif
