/* What top shows: the table of functions, or the callers or the callees of the chosen one. */
#ifndef CLI_TOP_VIEW_H
#define CLI_TOP_VIEW_H

#include "top/screen.h"

#include <perflet/report.h>

/* Starts as all zeros but for the first two. */
struct top_view {
    struct perflet_report_options report;
    const char *title;

    enum {
        TOP_TABLE,
        TOP_CALLERS,
        TOP_CALLEES
    } mode;
    char *chosen;       /* the function's name, or NULL */
    bool follows;       /* the cursor stays with it as its place changes */
    long cursor;        /* its row in the table */
    long first_rows[2]; /* in sight, of the table and of a tree */
};

int top_view_draw(struct top_view *view, struct perflet_profile *profile,
                  const struct screen *screen, struct perflet_error *error);

/* The view needs drawing after each key. */
void top_view_take_key(struct top_view *view, int key, const struct screen *screen);

void top_view_free(struct top_view *view);

#endif
