/* The figure that stands beside a count, with the units that perf gives it. */
#include "stat/results.h"

#include "common/cli.h"

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define LOADS(cache, result) \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct ratio {
    uint32_t type, config;
    uint32_t base_type, base_config;
    const char *unit;
    bool is_percentage;
} ratios[] = {
    {HARDWARE(INSTRUCTIONS), HARDWARE(CPU_CYCLES), "insn per cycle", false},
    {HARDWARE(BRANCH_MISSES), HARDWARE(BRANCH_INSTRUCTIONS), "of all branches", true},
    {HARDWARE(CACHE_MISSES), HARDWARE(CACHE_REFERENCES), "of all cache refs", true},
    {HARDWARE(STALLED_CYCLES_FRONTEND), HARDWARE(CPU_CYCLES), "frontend cycles idle", true},
    {HARDWARE(STALLED_CYCLES_BACKEND), HARDWARE(CPU_CYCLES), "backend cycles idle", true},
    {LOADS(L1D, MISS), LOADS(L1D, ACCESS), "of all L1-dcache accesses", true},
    {LOADS(L1I, MISS), LOADS(L1I, ACCESS), "of all L1-icache accesses", true},
    {LOADS(LL, MISS), LOADS(LL, ACCESS), "of all LL-cache accesses", true},
    {LOADS(DTLB, MISS), LOADS(DTLB, ACCESS), "of all dTLB cache accesses", true},
    {LOADS(ITLB, MISS), LOADS(ITLB, ACCESS), "of all iTLB cache accesses", true},
};

static bool is_clock(const struct result *row)
{
    return row->attr.type == PERF_TYPE_SOFTWARE && (row->attr.config == PERF_COUNT_SW_TASK_CLOCK ||
                                                    row->attr.config == PERF_COUNT_SW_CPU_CLOCK);
}

/* The top of the config says which core type. A ratio needs one core type and one set of levels. */
static bool is_base(const struct result *other, const struct result *row, const struct ratio *ratio)
{
    return other->attr.type == ratio->base_type &&
           other->attr.config == (row->attr.config >> 32 << 32 | ratio->base_config) &&
           other->attr.exclude_kernel == row->attr.exclude_kernel &&
           other->attr.exclude_user == row->attr.exclude_user;
}

/* The count that `row` is divided by, in the same place: by `ratio`, or for NULL a clock. Else 0.
 */
static double find_base(const struct results *results, const struct result *row,
                        const struct ratio *ratio)
{
    for (const struct result *other = results->rows; other < results->rows + results->count;
         other++)
        if (other->tid == row->tid && other->cpu == row->cpu && !result_absence(other) &&
            (ratio ? is_base(other, row, ratio) : is_clock(other)))
            return other->value.mean;
    return 0;
}

struct metric results_metric(const struct results *results, const struct result *row)
{
    static const char *const rates[] = {"/sec", "K/sec", "M/sec", "G/sec"};

    double value = row->value.mean;
    if (result_absence(row))
        return (struct metric){0};
    if (is_clock(row))
        return (struct metric){value / 1e9 / results->elapsed.mean, "CPUs utilized", false};
    for (const struct ratio *ratio = ratios; ratio < ratios + COUNT(ratios); ratio++) {
        bool applies = row->attr.type == ratio->type && (uint32_t)row->attr.config == ratio->config;
        double base = applies ? find_base(results, row, ratio) : 0;
        if (base > 0)
            return (struct metric){value / base * (ratio->is_percentage ? 100 : 1), ratio->unit,
                                   ratio->is_percentage};
    }

    double nanoseconds = find_base(results, row, NULL);
    if (nanoseconds == 0 || *row->unit)
        return (struct metric){0};
    if (row->attr.type == PERF_TYPE_HARDWARE && row->attr.config == PERF_COUNT_HW_CPU_CYCLES)
        return (struct metric){value / nanoseconds, "GHz", false};
    size_t rate = 0;
    for (value *= 1e9 / nanoseconds; value >= 1000 && rate + 1 < COUNT(rates); rate++)
        value /= 1000;
    return (struct metric){value, rates[rate], false};
}
