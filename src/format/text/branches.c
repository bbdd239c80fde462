/* The tables of the hottest and of the most mispredicted branches. */
#include "query/branches.h"

#include "format/analyses.h"
#include "format/text/grid.h"

#include <inttypes.h>

static int by_count(const void *left, const void *right)
{
    const struct pfl_branch_sum *a = left;
    const struct pfl_branch_sum *b = right;
    return PFL_COMPARE(b->count, a->count)
               ?: PFL_COMPARE(a->from->index, b->from->index)
                      ?: PFL_COMPARE(a->to->index, b->to->index);
}

static int by_mispredictions(const void *left, const void *right)
{
    const struct pfl_branch_sum *a = left;
    const struct pfl_branch_sum *b = right;
    return PFL_COMPARE(b->mispredicted, a->mispredicted) ?: by_count(a, b);
}

static int write_table(struct pfl_branch_sums *sums, bool is_of_misses,
                       const struct perflet_report_options *options, FILE *stream)
{
    struct pfl_grid grid = {
        .options = options,
        .heading = is_of_misses ? "Mispredicted branches" : "Hot branches",
        .titles = {"Share", "Count", "Missed", "Cycles", "From", "To"},
        .numbers = 4,
    };
    uint64_t whole = is_of_misses ? sums->all.mispredicted : sums->all.count;
    pfl_vector_sort(&sums->list, is_of_misses ? by_mispredictions : by_count);
    pfl_vector_each (sum, &sums->list) {
        uint64_t part = is_of_misses ? sum->mispredicted : sum->count;
        if (!part || !pfl_grid_admits(&grid, part, whole))
            continue;
        pfl_grid_add_share(&grid, part, whole);
        pfl_grid_add(&grid, "%" PRIu64, part);
        pfl_grid_add_share(&grid, sum->mispredicted, sum->judged);
        pfl_grid_add_mean(&grid, sum->cycles, sum->timed);
        pfl_grid_add_place(&grid, sum->from);
        pfl_grid_add_place(&grid, sum->to);
    }
    return pfl_grid_finish(&grid, stream);
}

static void write_heading(const struct pfl_branch_sums *sums, FILE *stream)
{
    const struct pfl_branch_sum *all = &sums->all;
    fprintf(stream, "Branches: %" PRIu64 " taken, in %" PRIu64 " samples", all->count,
            sums->samples);
    if (all->judged)
        fprintf(stream, "; %" PRIu64 " mispredicted (%.2f%%)", all->mispredicted,
                100 * (double)all->mispredicted / (double)all->judged);
    else if (all->count)
        fputs("; the records do not say which were mispredicted", stream);
    fputc('\n', stream);
}

int pfl_write_branches(struct pfl_sample_walk *walk, FILE *stream)
{
    struct pfl_branch_sums sums = {0};
    int result = pfl_branch_sums_read(&sums, walk);
    if (result == 0) {
        write_heading(&sums, stream);
        result = write_table(&sums, false, &walk->options, stream)
                     ?: write_table(&sums, true, &walk->options, stream);
    }
    pfl_branch_sums_free(&sums);
    return result;
}
