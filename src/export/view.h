/* What the formats share: the stacks of one event, as paths of labels that are safe to print. */
#ifndef PFL_EXPORT_VIEW_H
#define PFL_EXPORT_VIEW_H

#include "base/pool.h"

#include <perflet/report.h>

/* A function, or one of its lines, or a thread's name. */
struct pfl_label {
    const char *text;
    const char *binary; /* its base name; "" if the label is no code */
    bool always_inlined;
};

struct pfl_view {
    struct perflet_profile *profile;
    struct perflet_report_options options;
    FILE *stream;
    bool *is_shown; /* for each event */
    const char *event_name;
    struct perflet_summary summary; /* of all that are shown */

    PFL_VECTOR(struct pfl_label) labels;
    struct pfl_pool label_keys;
    struct pfl_map frame_labels; /* to the index + 1 */
    struct pfl_arena arena;

    /* The current stack, and the labels of its frames, innermost first. */
    size_t next_stack;
    const struct perflet_stack *stack;
    PFL_VECTOR(uint32_t) path;
};

/* Moves to the next stack: 1, 0 at the end, or -ENOMEM. */
int pfl_view_next(struct pfl_view *view);

/* Extends the path by "[truncated]" if the stack is, and by the thread's name. 0 or -ENOMEM. */
int pfl_view_add_roots(struct pfl_view *view);

/* A copy with \xNN for each byte that could pass for something else. NULL without memory. */
const char *pfl_view_escape(struct pfl_view *view, const char *text);

double pfl_view_percent(const struct pfl_view *view, uint64_t period);

/* The lines above a table or a tree: what was sampled, and how far to trust it. */
void pfl_view_write_heading(struct pfl_view *view);
void pfl_view_free(struct pfl_view *view);

/* One for each format. They return 0 or -ENOMEM; errors in writing stay in the stream. */
int pfl_write_table(struct pfl_view *view);
int pfl_write_tree(struct pfl_view *view);
int pfl_write_folded(struct pfl_view *view);

#endif
