/* The counts of `stat`, averaged over runs, and what follows from them. */
#ifndef CLI_STAT_RESULTS_H
#define CLI_STAT_RESULTS_H

#include <perflet/counters.h>

#include <stdio.h>

struct average {
    double count, mean, squares; /* the last is the sum of squared deviations */
};

/* The standard error of the mean, as a percentage of it. */
double average_spread(const struct average *average);

/* What stat measures itself, and offers as events as perf does. */
enum time_event {
    NO_TIME,
    DURATION_TIME,
    USER_TIME,
    SYSTEM_TIME,
};

enum time_event results_time_named(const char *name);

/* One event, on one thread or CPU or on all. */
struct result {
    char *name, *unit;
    struct perf_event_attr attr;
    double scale;
    enum time_event time;
    pid_t tid;
    int cpu;
    char thread[40]; /* "COMM-TID", for the share of a thread */
    uint32_t flags;
    struct average value, raw, enabled, running;
    struct perflet_ratio ratio; /* over all runs; without a name if there is none */
    uint64_t exact;             /* the last value, which a double may round */
};

/* Starts as all zeros but for `by_part`. */
struct results {
    bool by_part;
    struct result *rows;
    size_t count, parts;
    struct average elapsed, user, system; /* seconds; the last two are of a command */
    double *run_times;                    /* as many as `elapsed` has */
};

/* Makes the rows, at the first call. */
void results_prepare(struct results *results, const struct perflet_counters *counters);

/* Adds the counts of a run, as last read. */
void results_add(struct results *results, struct perflet_counters *counters, double elapsed);

/* Adds the seconds that the command of that run spent in user space and in the kernel. */
void results_add_cpu_times(struct results *results, double user, double system);

/* Forgets the runs so far. */
void results_clear(struct results *results);
void results_free(struct results *results);

/* "<not supported>" or "<not counted>", or NULL for a row that has a value. */
const char *result_absence(const struct result *row);

/* Says so if events never got a counter. */
void results_say_if_starved(const struct results *results);

struct metric {
    double value;
    const char *unit; /* NULL if there is none */
    bool is_percentage;
};

struct metric results_metric(const struct results *results, const struct result *row);

struct style {
    const char *separator; /* for fields like perf stat -x; or NULL */
    bool is_json;
    bool with_spread, lists_runs;
    bool is_ungrouped; /* numbers have no commas */
    const char *title;
};

/* `interval_end` is the time since the start, or 0 for totals. */
void results_print(const struct results *results, const struct style *style, double interval_end,
                   FILE *stream);

#endif
