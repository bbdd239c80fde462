#include "query/sums.h"

struct row_order {
    bool by_total;
    int (*break_tie)(const void *, const void *);
};

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct row_order *order = context;
    const struct pfl_sums *a = left;
    const struct pfl_sums *b = right;
    int by_self = PFL_COMPARE(b->self, a->self);
    int by_total = PFL_COMPARE(b->total, a->total);
    return (order->by_total ? by_total ?: by_self : by_self ?: by_total)
               ?: order->break_tie(left, right);
}

struct pfl_left_out pfl_sums_choose(const struct pfl_view *view, void *rows, size_t *count,
                                    size_t row_size, int (*break_tie)(const void *, const void *))
{
    const struct perflet_report_options *options = &view->options;
    bool self_only = options->flags & PERFLET_REPORT_SELF_ONLY;
    uint64_t least = pfl_view_least(view);
    struct pfl_left_out left_out = {0};
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        const struct pfl_sums *sums = (const void *)((char *)rows + i * row_size);
        if (self_only && !sums->samples)
            continue;
        if ((self_only ? sums->self : sums->total) >= least)
            memmove((char *)rows + kept++ * row_size, sums, row_size);
        else
            left_out.too_small++;
    }

    struct row_order order = {!self_only && (options->flags & PERFLET_REPORT_BY_TOTAL), break_tie};
    if (kept)
        qsort_r(rows, kept, row_size, compare_rows, &order);
    *count = options->most_rows ? PFL_MIN(kept, options->most_rows) : kept;
    left_out.beyond_last_row = kept - *count;
    return left_out;
}
