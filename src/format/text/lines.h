/* The lines of a text report. They go to the view's stream, or one by one to a visitor. */
#ifndef PFL_FORMAT_TEXT_LINES_H
#define PFL_FORMAT_TEXT_LINES_H

#include "query/heading.h"

/* For perflet_report_rows(). The view's stream writes to `text`. */
struct pfl_row_sink {
    void (*visit)(const struct perflet_report_row *row, void *context);
    void *context;
    char *text;
    size_t size;
};

/* Writes the last cell of a line, of which `used` columns are taken, and ends the line. */
void pfl_line_end(const struct pfl_view *view, size_t used, const char *text,
                  struct perflet_report_row row);

/* An empty line, which a visitor does not get. */
void pfl_line_skip(const struct pfl_view *view);

/* A title and a text that is wrapped, since none of it may be hidden. Nothing for an empty text. */
void pfl_lines_wrap(const struct pfl_view *view, const char *title, const char *text);

/* The lines above a table or a tree. */
void pfl_lines_heading(const struct pfl_view *view);

/* Says below a table or a tree what is left out. */
void pfl_line_footer(const struct pfl_view *view, const char *format, ...) PFL_PRINTF(2);

#endif
