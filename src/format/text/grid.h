/* A table of an analysis, whose columns are as wide as their cells need. */
#ifndef PFL_FORMAT_TEXT_GRID_H
#define PFL_FORMAT_TEXT_GRID_H

#include "query/sample_walk.h"

#include <stdio.h>

enum {
    PFL_MOST_GRID_COLUMNS = 10,
};

/* Starts as all zeros but for the first group. A column without any text is left out. */
struct pfl_grid {
    const struct perflet_report_options *options; /* for the width and the limits */
    const char *heading;
    const char *titles[PFL_MOST_GRID_COLUMNS];
    size_t numbers; /* this many columns come first, and are aligned to the right */

    PFL_VECTOR(const char *) cells; /* row by row */
    size_t rows, left_out;
    struct pfl_arena arena;
    bool failed;
};

/* Whether the limits let a row with this share in. If so, the caller adds its cells. */
bool pfl_grid_admits(struct pfl_grid *grid, uint64_t part, uint64_t whole);

/* These add a cell. The second and third add an empty one if they would divide by 0. */
void pfl_grid_add(struct pfl_grid *grid, const char *format, ...) PFL_PRINTF(2);
void pfl_grid_add_share(struct pfl_grid *grid, uint64_t part, uint64_t whole);
void pfl_grid_add_mean(struct pfl_grid *grid, uint64_t sum, uint64_t count);

/* As "function+0xOFFSET (file:line)". */
void pfl_grid_add_place(struct pfl_grid *grid, const struct perflet_place *place);

/* Writes it, if it has rows, and frees it. Returns 0 or -ENOMEM. */
int pfl_grid_finish(struct pfl_grid *grid, FILE *stream);

#endif
