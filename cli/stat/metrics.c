/* The figure that stands beside a count, with the units that perf gives it. */
#include "stat/results.h"

#include "common/cli.h"

static bool is_clock(const struct result *row)
{
    return row->attr.type == PERF_TYPE_SOFTWARE && (row->attr.config == PERF_COUNT_SW_TASK_CLOCK ||
                                                    row->attr.config == PERF_COUNT_SW_CPU_CLOCK);
}

/* The nanoseconds of a clock in the same place, or 0. */
static double find_clock(const struct results *results, const struct result *row)
{
    for (const struct result *other = results->rows; other < results->rows + results->count;
         other++)
        if (other->tid == row->tid && other->cpu == row->cpu && !result_absence(other) &&
            is_clock(other))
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
    if (row->ratio.name)
        return (struct metric){row->ratio.value * (row->ratio.is_share ? 100 : 1), row->ratio.name,
                               row->ratio.is_share};

    double nanoseconds = find_clock(results, row);
    if (nanoseconds == 0 || *row->unit)
        return (struct metric){0};
    if (row->attr.type == PERF_TYPE_HARDWARE && row->attr.config == PERF_COUNT_HW_CPU_CYCLES)
        return (struct metric){value / nanoseconds, "GHz", false};
    size_t rate = 0;
    for (value *= row->scale * 1e9 / nanoseconds; value >= 1000 && rate + 1 < COUNT(rates); rate++)
        value /= 1000;
    return (struct metric){value, rates[rate], false};
}
