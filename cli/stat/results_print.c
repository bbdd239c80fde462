/* The three forms of `stat`: for people, and those of perf stat -x and -j. */
#include "stat/results.h"

#include "common/cli.h"

#include <inttypes.h>
#include <string.h>

struct count_line {
    const struct result *row;
    const struct style *style;
    double interval_end;
    char value[64];
    double percent_running;
    struct metric metric;
};

static void format_value(struct count_line *line, bool is_json)
{
    const struct result *row = line->row;
    if (result_absence(row))
        snprintf(line->value, sizeof line->value, "%s", result_absence(row));
    else if (row->scale == 1 && row->value.count == 1)
        snprintf(line->value, sizeof line->value, "%" PRIu64 "%s", row->exact,
                 is_json ? ".000000" : "");
    else
        snprintf(line->value, sizeof line->value, "%.*f",
                 is_json           ? 6
                 : row->scale == 1 ? 0
                                   : 2,
                 row->value.mean * row->scale);
}

static void print_json(const struct count_line *line, FILE *out)
{
    const struct result *row = line->row;
    fputc('{', out);
    if (line->interval_end > 0)
        fprintf(out, "\"interval\" : %.9f, ", line->interval_end);
    if (row->cpu >= 0)
        fprintf(out, "\"cpu\" : \"%d\", ", row->cpu);
    if (*row->thread) {
        fputs("\"thread\" : ", out);
        cli_write_json(out, row->thread);
        fputs(", ", out);
    }
    fprintf(out, "\"counter-value\" : \"%s\", \"unit\" : ", line->value);
    cli_write_json(out, row->unit);
    fputs(", \"event\" : ", out);
    cli_write_json(out, row->name);
    if (line->style->with_spread)
        fprintf(out, ", \"variance\" : %.2f", average_spread(&row->value));
    fprintf(out,
            ", \"event-runtime\" : %.0f, \"pcnt-running\" : %.2f, \"metric-value\" : %f, "
            "\"metric-unit\" : \"%s\"}\n",
            row->running.mean, line->percent_running, line->metric.value,
            line->metric.unit ? line->metric.unit : "");
}

static void print_separated(const struct count_line *line, FILE *out)
{
    const struct result *row = line->row;
    const char *separator = line->style->separator;
    if (line->interval_end > 0)
        fprintf(out, "%16.9f%s", line->interval_end, separator);
    if (row->cpu >= 0)
        fprintf(out, "CPU%d%s", row->cpu, separator);
    if (*row->thread) {
        cli_write_name(out, row->thread, separator);
        fputs(separator, out);
    }
    fprintf(out, "%s%s%s%s", line->value, separator, row->unit, separator);
    cli_write_name(out, row->name, "");
    if (line->style->with_spread)
        fprintf(out, "%s%.2f%%", separator, average_spread(&row->value));
    fprintf(out, "%s%.0f%s%.2f%s", separator, row->running.mean, separator, line->percent_running,
            separator);
    if (line->metric.unit)
        fprintf(out, "%.3f", line->metric.value);
    fprintf(out, "%s%s\n", separator, line->metric.unit ? line->metric.unit : "");
}

static void print_grouped(const char *number, bool with_commas, FILE *out)
{
    char text[96];
    size_t digits = with_commas ? strspn(number, "0123456789") : 0;
    size_t used = 0;
    for (size_t i = 0; number[i]; i++) {
        if (i && i < digits && (digits - i) % 3 == 0)
            text[used++] = ',';
        text[used++] = number[i];
    }
    fprintf(out, "%18.*s", (int)used, text);
}

static void print_plain(const struct count_line *line, FILE *out)
{
    const struct result *row = line->row;
    if (line->interval_end > 0)
        fprintf(out, "%10.3f ", line->interval_end);
    if (row->cpu >= 0)
        fprintf(out, "CPU%-4d", row->cpu);
    if (*row->thread) {
        fprintf(out, "%*s", 24 - (int)strnlen(row->thread, 24), "");
        cli_write_name(out, row->thread, "");
    }
    print_grouped(line->value, !line->style->is_ungrouped, out);
    fprintf(out, " %-4s ", row->unit);
    cli_write_name(out, row->name, "");

    int padding = 26 - (int)strnlen(row->name, 26);
    if (line->metric.unit)
        fprintf(out, "%*s # %8.*f%s %s", padding, "", line->metric.is_percentage ? 2 : 3,
                line->metric.value, line->metric.is_percentage ? "%" : " ", line->metric.unit);
    else if (row->flags & PERFLET_COUNT_NEEDS_CPUS)
        fprintf(out, "%*s # counts a whole socket, so it needs -a", padding, "");
    else if ((row->flags & PERFLET_COUNT_EXCLUDED) && !(row->flags & PERFLET_COUNT_UNSUPPORTED))
        fprintf(out, "%*s # happens only in the kernel", padding, "");
    if (line->style->with_spread && !result_absence(row))
        fprintf(out, "  ( +- %.2f%% )", average_spread(&row->value));
    /* On a hybrid CPU, the time on other core types is not made up for. */
    bool is_scaled_up = row->raw.mean < row->value.mean;
    if (row->flags & PERFLET_COUNT_SCALED)
        fprintf(out, "  (scaled up from %.2f%% of the time)",
                is_scaled_up ? 100 * row->raw.mean / row->value.mean : line->percent_running);
    fputc('\n', out);
}

static void print_times(const struct results *results, const struct style *style, FILE *out)
{
    if (results->count)
        fputc('\n', out);
    for (size_t i = 0; style->lists_runs && i < (size_t)results->elapsed.count; i++)
        fprintf(out, "%18.6f seconds in run %zu (%+.6f)\n", results->run_times[i], i + 1,
                results->run_times[i] - results->elapsed.mean);
    fprintf(out, "%18.6f seconds time elapsed", results->elapsed.mean);
    if (style->with_spread)
        fprintf(out, "  ( +- %.2f%% )", average_spread(&results->elapsed));
    fputc('\n', out);
    if (results->user.count > 0)
        fprintf(out, "%18.6f seconds user\n%18.6f seconds sys\n", results->user.mean,
                results->system.mean);
}

void results_print(const struct results *results, const struct style *style, double interval_end,
                   FILE *out)
{
    bool is_plain = !style->is_json && !style->separator;
    if (is_plain && interval_end == 0) {
        fputs("\nCounts for ", out);
        cli_write_name(out, style->title, "");
        fprintf(out, style->with_spread ? " (mean of %.0f runs):\n\n" : ":\n\n",
                results->elapsed.count);
    }
    for (size_t i = 0; i < results->count; i++) {
        const struct result *row = &results->rows[i];
        struct count_line line = {.row = row, .style = style, .interval_end = interval_end};
        line.metric = results_metric(results, row);
        line.percent_running =
            row->enabled.mean > 0 ? 100 * row->running.mean / row->enabled.mean : 100;
        format_value(&line, style->is_json);
        (is_plain ? print_plain : style->is_json ? print_json : print_separated)(&line, out);
    }
    if (is_plain && interval_end == 0)
        print_times(results, style, out);
    fflush(out);
}
