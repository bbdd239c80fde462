/* What changed between two profiles. Functions are matched by name, so a rebuild is no change. */
#ifndef PFL_QUERY_DIFF_H
#define PFL_QUERY_DIFF_H

#include "query/noise.h"
#include "query/view.h"

/* A function of either run, or a mark. Its costs leave out interrupts. */
struct pfl_diff_function {
    const char *name;
    const char *binary; /* its base name */
    enum pfl_label_kind kind;
    bool has_namesake; /* in another binary */
    bool is_interrupt_entry;
    struct pfl_cost self, total;
    struct pfl_change_verdict self_verdict, total_verdict;
};

/* A branch of the tree. */
struct pfl_diff_path {
    struct pfl_cost self, total;
    struct pfl_cost compared;          /* the total without interrupts */
    struct pfl_change_verdict verdict; /* of that; set only with `has_paths` */
    bool is_interrupt;                 /* so nothing of it is compared */
};

/* A row of the table: a function's own cost, or its total with PERFLET_REPORT_BY_TOTAL. */
struct pfl_change {
    const struct pfl_diff_function *function;
    const struct pfl_cost *cost;
    const struct pfl_change_verdict *verdict;
};

/* Starts as all zeros but for the first two. */
struct pfl_diff {
    struct pfl_view *views; /* the old and the new, both open */
    bool has_paths;         /* else the tree is only its root */
    PFL_VECTOR(struct pfl_diff_function) functions;
    struct pfl_call_tree tree;              /* of functions; it weighs both runs together */
    PFL_VECTOR(struct pfl_diff_path) paths; /* by branch; the first is the whole */

    struct pfl_noise noise;
    double path_bar;
    PFL_VECTOR(struct pfl_change) changes; /* real ones first, and growth before the rest */
    size_t real_count;
    const struct pfl_diff_function *grown_caller; /* whose total grew most, or NULL */
    double growth;                                /* as for perflet_report_diff() */
    bool has_change; /* in any function's self or total, or the whole */
};

/* Returns 0, -ENOMEM, or another negative errno after filling the views' error. */
int pfl_diff_compare(struct pfl_diff *diff);
void pfl_diff_free(struct pfl_diff *diff);

/* Judges a part of a function's cost, such as that on one path, in agreement with the table. */
struct pfl_change_verdict pfl_diff_judge_part(const struct pfl_diff *diff, uint32_t function,
                                              const struct pfl_cost *cost);

/* Orders the branches that weigh at least `least` by their names. Returns 0 or -ENOMEM. */
int pfl_diff_order(struct pfl_diff *diff, uint64_t least);

#endif
