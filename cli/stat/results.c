#include "stat/results.h"

#include "common/cli.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void average_add(struct average *average, double value)
{
    double deviation = value - average->mean;
    average->mean += deviation / ++average->count;
    average->squares += deviation * (value - average->mean);
}

double average_spread(const struct average *average)
{
    if (average->count < 2 || average->mean == 0)
        return 0;
    return 100 * sqrt(average->squares / (average->count - 1) / average->count) / average->mean;
}

enum time_event results_time_named(const char *name)
{
    static const char *const names[] = {[DURATION_TIME] = "duration_time",
                                        [USER_TIME] = "user_time",
                                        [SYSTEM_TIME] = "system_time"};
    size_t length = strcspn(name, ":");
    for (size_t i = DURATION_TIME; i < COUNT(names); i++)
        if (length == strlen(names[i]) && strncasecmp(name, names[i], length) == 0)
            return (enum time_event)i;
    return NO_TIME;
}

/* As in perf, an event that had to leave the kernel out shows that in its name. */
static char *name_of(const struct perflet_count *count)
{
    const char *name = count->event->name;
    const char *tail = name + strlen(name);
    while (tail > name && strchr("uUkKhiIgGHpPsSdDwWeE", tail[-1]))
        tail--;
    bool has_modifiers = tail > name && strchr(":/", tail[-1]);
    bool needs_mark = (count->flags & PERFLET_COUNT_USER_ONLY) && !results_time_named(name) &&
                      !(count->flags & PERFLET_COUNT_UNSUPPORTED) &&
                      !(has_modifiers && strpbrk(tail, "uUh"));
    char *marked;
    int length = asprintf(&marked, "%s%s", name, !needs_mark ? "" : has_modifiers ? "u" : ":u");
    return cli_need(length < 0 ? NULL : marked);
}

static void name_thread(struct result *row)
{
    char path[32];
    char comm[20];
    snprintf(path, sizeof path, "/proc/%d/comm", row->tid);
    size_t size = strlen(cli_read_file(path, comm, sizeof comm));
    snprintf(row->thread, sizeof row->thread, "%.*s-%d", (int)(size ? size - 1 : 0), comm,
             row->tid);
}

static const struct perflet_count *count_at(const struct results *results,
                                            const struct perflet_counters *counters, size_t row)
{
    if (!results->by_part)
        return perflet_counters_get(counters, row);
    if (!results->parts)
        return NULL;
    return perflet_counters_part(counters, row / results->parts, row % results->parts);
}

void results_prepare(struct results *results, const struct perflet_counters *counters)
{
    if (results->rows)
        return;
    while (perflet_counters_part(counters, 0, results->parts))
        results->parts++;
    while (count_at(results, counters, results->count))
        results->count++;
    results->rows = cli_need(calloc(results->count + 1, sizeof *results->rows));

    for (size_t i = 0; i < results->count; i++) {
        const struct perflet_count *count = count_at(results, counters, i);
        struct result *row = &results->rows[i];
        bool is_clock = strcmp(count->event->unit, "ns") == 0;
        enum time_event time = results_time_named(count->event->name);
        *row = (struct result){
            .name = name_of(count),
            .unit = cli_need(strdup(time       ? "ns"
                                    : is_clock ? "msec"
                                               : count->event->unit)),
            .attr = *count->event->attr,
            .time = time,
            .scale = count->event->scale * (is_clock ? 1e-6 : 1),
            .tid = count->tid,
            .cpu = count->cpu,
        };
        if (row->tid > 0)
            name_thread(row);
    }
}

static void add_time(struct results *results, enum time_event time, double seconds)
{
    for (size_t i = 0; i < results->count; i++) {
        struct result *row = &results->rows[i];
        if (row->time != time)
            continue;
        row->exact = (uint64_t)(seconds * 1e9 + 0.5);
        average_add(&row->value, (double)row->exact);
        row->enabled = row->running = row->value;
    }
}

void results_add_cpu_times(struct results *results, double user, double system)
{
    average_add(&results->user, user);
    average_add(&results->system, system);
    add_time(results, USER_TIME, user);
    add_time(results, SYSTEM_TIME, system);
}

static void add_ratio(struct results *results, struct perflet_counters *counters, size_t row)
{
    struct perflet_ratio *all = &results->rows[row].ratio;
    const struct perflet_ratio *run =
        results->by_part
            ? perflet_counters_ratio(counters, row / results->parts, row % results->parts)
            : perflet_counters_ratio(counters, row, PERFLET_ALL_PARTS);
    if (!run)
        return;
    double base = all->base + run->base;
    double value = (all->value * all->base + run->value * run->base) / base;
    *all = (struct perflet_ratio){run->name, value, base, run->is_share};
}

void results_add(struct results *results, struct perflet_counters *counters, double elapsed)
{
    enum {
        IF_ALWAYS =
            PERFLET_COUNT_NEVER_SCHEDULED | PERFLET_COUNT_EXCLUDED | PERFLET_COUNT_UNSUPPORTED
    };

    for (size_t i = 0; i < results->count; i++) {
        const struct perflet_count *count = count_at(results, counters, i);
        struct result *row = &results->rows[i];
        if (!count)
            break;
        if (row->time)
            continue;
        uint32_t always = (results->elapsed.count > 0 ? row->flags : IF_ALWAYS) & count->flags;
        row->flags = ((row->flags | count->flags) & ~(uint32_t)IF_ALWAYS) | always;
        row->exact = count->value;
        average_add(&row->enabled, (double)count->time_enabled);
        average_add(&row->running, (double)count->time_running);
        if (count->flags & PERFLET_COUNT_NEVER_SCHEDULED) /* that run tells nothing */
            continue;
        average_add(&row->value, (double)count->value);
        average_add(&row->raw, (double)count->raw);
        add_ratio(results, counters, i);
    }
    size_t run = (size_t)results->elapsed.count;
    results->run_times = cli_need(reallocarray(results->run_times, run + 1, sizeof elapsed));
    results->run_times[run] = elapsed;
    average_add(&results->elapsed, elapsed);
    add_time(results, DURATION_TIME, elapsed);
}

void results_clear(struct results *results)
{
    for (struct result *row = results->rows; row < results->rows + results->count; row++) {
        row->value = row->raw = row->enabled = row->running = (struct average){0};
        row->ratio = (struct perflet_ratio){0};
        row->flags = 0;
    }
    results->elapsed = (struct average){0};
}

void results_free(struct results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        free(results->rows[i].name);
        free(results->rows[i].unit);
    }
    free(results->rows);
    free(results->run_times);
}

static bool has_nmi_watchdog(void)
{
    char setting[8];
    return *cli_read_file("/proc/sys/kernel/nmi_watchdog", setting, sizeof setting) == '1';
}

void results_say_if_starved(const struct results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        const struct result *row = &results->rows[i];
        if ((row->flags & PERFLET_COUNT_NEVER_SCHEDULED) && row->enabled.mean > 0) {
            cli_say("%s never got a counter: the run ended before its turn, or its group needs "
                    "more counters than are free%s",
                    row->name,
                    has_nmi_watchdog() ? "; the NMI watchdog holds one, which 'sudo sysctl "
                                         "kernel.nmi_watchdog=0' frees"
                                       : "");
            return;
        }
    }
}

const char *result_absence(const struct result *row)
{
    if (row->flags & PERFLET_COUNT_UNSUPPORTED)
        return "<not supported>";
    if (row->time && row->value.count == 0)
        return "<not counted>";
    return row->flags & (PERFLET_COUNT_NEVER_SCHEDULED | PERFLET_COUNT_EXCLUDED) ? "<not counted>"
                                                                                 : NULL;
}
