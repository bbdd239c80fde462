#include "bench.h"

void series_add(struct series *series, double value)
{
    int at = series->count++;
    for (; at && series->values[at - 1] > value; at--)
        series->values[at] = series->values[at - 1];
    series->values[at] = value;
}

double series_median(struct series *series)
{
    return (series->values[series->count / 2] + series->values[(series->count - 1) / 2]) / 2;
}

const char *series_text(struct series *series, double scale, int decimals)
{
    return format("%.*f (%.*f to %.*f)", decimals, series_median(series) * scale, decimals,
                  series->values[0] * scale, decimals, series->values[series->count - 1] * scale);
}

struct process succeeded(struct process process)
{
    if (process.status != 0)
        errx(1, "a command failed with status %d:\n%s", process.status, process.err);
    return process;
}

double number_from(const char *line)
{
    return strtod(succeeded(run("sh", "-c", line)).out, NULL);
}

double reported(const char *recording, const char *field)
{
    return number_from(format("./perflet report -i %s --format json | "
                              "grep -o '\"%s\":[0-9]*' | head -n 1 | cut -d: -f2",
                              recording, field));
}

bool has_peer(const char *program)
{
    bool is_there = run(program, "--version").status == 0;
    if (!is_there)
        printf("  skipped: %s is not installed\n", basename(program));
    return is_there;
}

void race(const char *title, struct runner *runners, size_t count)
{
    printf("%s\n", title);
    for (int turn = 0; turn < runs; turn++) {
        for (struct runner *runner = runners; runner < runners + count; runner++) {
            if (!runner->name)
                continue;
            struct process process =
                succeeded(run("sh", "-c", format("exec %s >/dev/null", runner->line)));
            series_add(&runner->seconds, process.seconds);
            series_add(&runner->megabytes, (double)process.peak_kib * 1024 / 1e6);
        }
    }
    for (struct runner *runner = runners; runner < runners + count; runner++)
        if (runner->name)
            printf("  %-24s %24s ms %6.1fx %6.0f MB\n", runner->name,
                   series_text(&runner->seconds, 1000, 0),
                   series_median(&runner->seconds) / series_median(&runners->seconds),
                   series_median(&runner->megabytes));
}

/* The number in the recorder's "Samples: ... (1.25 s)". */
static double sampled_seconds(const char *summary)
{
    const char *line = strstr(summary, "Samples: ");
    const char *bracket = line ? strchr(line, '(') : NULL;
    if (!bracket)
        errx(1, "no summary in:\n%s", summary);
    return strtod(bracket + 1, NULL);
}

void compare_readers(const char *title, const char *const *command)
{
    const char *frames[] = {"--frames=native", "--frames=all"};
    struct series shares[COUNT(frames)] = {0};
    for (int turn = 0; turn < runs; turn++) {
        for (size_t way = 0; way < COUNT(frames); way++) {
            struct watched watched =
                watch(NULL, WORDS("./perflet", "record", "-e", "cpu-clock", frames[way]), command);
            series_add(&shares[way],
                       watched.cpu_seconds / sampled_seconds(succeeded(watched.recorder).err));
        }
    }
    printf("%s: the recorder's CPU time, naming included, is this share of the program's\n", title);
    printf("  %-24s %24s %%\n", "with native frames only", series_text(&shares[0], 100, 1));
    printf("  %-24s %24s %%\n", "by default", series_text(&shares[1], 100, 1));
}
