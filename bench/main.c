/*
 * Records each workload with perflet and with perf, in turns, and prints the medians side by side.
 * Usage: bench [RUNS]
 */
#include "watch.h"
#include "workloads.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    MOST_RUNS = 15,
};

enum measure {
    WHOLE,
    BYTES,
    MEGABYTES,
    CPU_DURING,
    CPU,
    MEMORY,
    REPORT,
    MEASURES
};

struct tool {
    const char *name;
    const char *const *record, *const *report;
};

/* perf is spared what would cost it minutes: inlined frames, and BPF events. */
#define PERF_RECORD(mode) \
    WORDS("perf", "record", "-q", "-N", "--no-bpf-event", "-F", "999", "--call-graph", mode, "--")
#define PERF_REPORT WORDS("perf", "report", "--stdio", "--no-inline")

static const struct tool tools[] = {
    {"perflet", WORDS("./perflet", "record", "--"), WORDS("./perflet", "report")},
    {"perf dwarf", PERF_RECORD("dwarf"), PERF_REPORT},
    {"perf dwarf,65528", PERF_RECORD("dwarf,65528"), PERF_REPORT},
};

static struct process succeeded(struct process process, const char *name)
{
    if (process.status != 0)
        errx(1, "%s failed:\n%s", name, process.err);
    return process;
}

/* A stripped program has no name for its _start, so the frame below that counts too. */
static bool is_root(const char *outermost, const char *second)
{
    return strstr(outermost, " _start") || strstr(outermost, "_dl_start_user") ||
           strstr(outermost, "clone") || strstr(second, "__libc_start_main");
}

/* perf script is the judge of every file, so that both sides meet one standard. */
static void count_stacks(double *samples, double *whole)
{
    char *rest = succeeded(run("perf", "script", "--max-stack", "5000", "--no-inline",
                               "--no-demangle", "-F", "tid,ip,sym"),
                           "perf script")
                     .out;
    const char *outermost = "";
    const char *second = "";
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (*line == '\t') {
            second = outermost;
            outermost = line;
            continue;
        }
        *samples += *line != '\0';
        *whole += is_root(outermost, second);
        outermost = second = "";
    }
}

static void measure(const struct tool *tool, const char *const *workload, double *values)
{
    unlink("perf.data");
    struct watched record = watch(NULL, tool->record, workload);
    succeeded(record.recorder, tool->name);
    struct process report = succeeded(finish(start_words(NULL, tool->report)), tool->name);

    double samples = 0;
    double whole = 0;
    struct stat file;
    count_stacks(&samples, &whole);
    if (stat("perf.data", &file) < 0 || samples == 0)
        errx(1, "%s recorded nothing", tool->name);

    values[WHOLE] = 100 * whole / samples;
    values[BYTES] = (double)file.st_size / samples;
    values[MEGABYTES] = (double)file.st_size / 1e6;
    values[CPU_DURING] = record.cpu_while_recording;
    values[CPU] = record.cpu_seconds;
    values[MEMORY] = (double)record.peak_kib * 1024 / 1e6;
    values[REPORT] = record.recorder.seconds - record.command_seconds + report.seconds;
}

static int compare_numbers(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static void compare_tools(const char *name, const char *const *workload, int runs)
{
    static double values[COUNT(tools)][MEASURES][MOST_RUNS];
    for (int turn = 0; turn < runs; turn++) {
        for (size_t tool = 0; tool < COUNT(tools); tool++) {
            double measured[MEASURES];
            measure(&tools[tool], workload, measured);
            for (int i = 0; i < MEASURES; i++)
                values[tool][i][turn] = measured[i];
        }
    }

    double medians[COUNT(tools)][MEASURES];
    for (size_t tool = 0; tool < COUNT(tools); tool++) {
        double *own = medians[tool];
        for (int i = 0; i < MEASURES; i++) {
            qsort(values[tool][i], (size_t)runs, sizeof(double), compare_numbers);
            own[i] = values[tool][i][runs / 2];
        }
        printf("%-8s %-17s %5.1f%% %8.0f %7.1f %7.3f %5.1fx %6.2f %5.1fx %7.0f %7.2f %5.1fx\n",
               tool ? "" : name, tools[tool].name, own[WHOLE], own[BYTES], own[MEGABYTES],
               own[CPU_DURING], own[CPU_DURING] / medians[0][CPU_DURING], own[CPU],
               own[CPU] / medians[0][CPU], own[MEMORY], own[REPORT],
               own[REPORT] / medians[0][REPORT]);
    }
    fflush(stdout);
}

int main(int argc, char **argv)
{
    int runs = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 3;
    if (runs < 1 || runs > MOST_RUNS)
        errx(2, "the number of runs is from 1 to %d", MOST_RUNS);
    enter_scratch();
    succeeded(run("perf", "--version"), "perf, which is the peer and the judge,");

    printf("Medians of %d runs at 999 Hz. Ratios are to perflet.\n"
           "  whole:  stacks that reach their root\n"
           "  CPU:    the recorder's own, until the command ends and in all\n"
           "  memory: the recorder's peak while the command runs\n"
           "  report: recording's wall time beyond the command's, plus that of the first report\n\n"
           "%-26s %6s %8s %7s %14s %13s %7s %14s\n",
           runs, "", "whole", "B/sample", "file MB", "CPU during, s", "CPU in all, s", "mem MB",
           "report s");
    compare_tools("python", PYTHON_WORKLOAD, runs);
    compare_tools("sqlite", SQLITE_WORKLOAD, runs);
    compare_tools("clang", CLANG_WORKLOAD, runs);
    return 0;
}
