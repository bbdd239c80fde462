/* Records three real programs with each tool: how whole the stacks are, and what that costs. */
#include "bench.h"

#include <sys/stat.h>

enum measure {
    WHOLE,
    BYTES,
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

/* With inlined frames perf would take minutes. */
#define PERF_WITH(mode)                                          \
    WORDS(PERF_RECORD, "-F", "999", "--call-graph", mode, "--"), \
        WORDS("perf", "report", "--stdio", "--no-inline")

static const struct tool tools[] = {
    {"perflet", WORDS("./perflet", "record", "--frames", "native", "--"),
     WORDS("./perflet", "report")},
    {"perf dwarf", PERF_WITH("dwarf")},
    {"perf dwarf,65528", PERF_WITH("dwarf,65528")},
};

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
                               "--no-demangle", "-F", "tid,ip,sym"))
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

static void measure(const struct tool *tool, const char *const *workload, struct series *series)
{
    unlink("perf.data");
    struct watched record = watch(NULL, tool->record, workload);
    succeeded(record.recorder);
    struct process report = succeeded(finish(start_words(NULL, tool->report)));

    double samples = 0;
    double whole = 0;
    struct stat file;
    count_stacks(&samples, &whole);
    if (stat("perf.data", &file) < 0 || samples == 0)
        errx(1, "%s recorded nothing", tool->name);

    series_add(&series[WHOLE], whole / samples);
    series_add(&series[BYTES], (double)file.st_size / samples);
    series_add(&series[CPU_DURING], record.cpu_while_recording / record.command_seconds);
    series_add(&series[CPU], record.cpu_seconds);
    series_add(&series[MEMORY], (double)record.peak_kib * 1024 / 1e6);
    series_add(&series[REPORT], record.recorder.seconds - record.command_seconds + report.seconds);
}

static void compare_tools(const char *name, const char *const *workload, bool with_samply)
{
    struct series series[COUNT(tools)][MEASURES] = {0};
    struct series samply = {0};
    for (int turn = 0; turn < runs; turn++) {
        for (size_t tool = 0; tool < COUNT(tools); tool++)
            measure(&tools[tool], workload, series[tool]);
        if (with_samply) {
            struct watched record = watch(
                NULL, WORDS(SAMPLY, "record", "--save-only", "--rate", "999", "--"), workload);
            series_add(&samply, record.cpu_while_recording / record.command_seconds);
        }
    }
    for (size_t tool = 0; tool < COUNT(tools); tool++) {
        struct series *own = series[tool];
        printf("%-7s %-17s %5.1f%% %8.0f %22s %8.2f %7.0f %8.2f %5.1fx\n", tool ? "" : name,
               tools[tool].name, 100 * series_median(&own[WHOLE]), series_median(&own[BYTES]),
               series_text(&own[CPU_DURING], 100, 2), series_median(&own[CPU]),
               series_median(&own[MEMORY]), series_median(&own[REPORT]),
               series_median(&own[REPORT]) / series_median(&series[0][REPORT]));
    }
    if (with_samply)
        printf("%-7s %-33s %22s\n", "", "samply", series_text(&samply, 100, 2));
}

void bench_stacks(void)
{
    if (!has_peer("perf")) /* which is the judge too */
        return;
    bool with_samply = has_peer(SAMPLY);
    if (with_samply && run(SAMPLY, "record", "--save-only", "true").status != 0) {
        printf(
            "  skipped: samply cannot record; it wants kernel.perf_event_paranoid at 1 or less\n");
        with_samply = false;
    }
    printf("%-25s %6s %8s %22s %8s %7s %15s\n", "at 999 Hz", "whole", "B/sample",
           "% of the command's CPU", "in all, s", "MB", "to report, s");
    compare_tools("python", PYTHON_WORKLOAD, with_samply);
    compare_tools("sqlite", SQLITE_WORKLOAD, with_samply);
    compare_tools("clang", CLANG_WORKLOAD, with_samply);
}
