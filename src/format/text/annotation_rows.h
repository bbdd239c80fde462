/* The rows that annotated source lines and annotated instructions have in common. */
#ifndef PFL_FORMAT_TEXT_ANNOTATION_ROWS_H
#define PFL_FORMAT_TEXT_ANNOTATION_ROWS_H

#include "query/annotation.h"

/* The function and its share. */
void pfl_annotation_write_heading(const struct pfl_annotation *annotation);

/* The first row of a table. */
void pfl_annotation_write_title(const struct pfl_annotation *annotation, const char *margin,
                                const char *text);

/* One row: shares of the function's total, where `spot` has any, then a margin and a text. */
void pfl_annotation_write_row(const struct pfl_annotation *annotation, struct pfl_spot spot,
                              const char *margin, const char *text);

#endif
