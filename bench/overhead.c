/* What recording costs before it begins, and what it costs the program that is recorded. */
#include "bench.h"

enum {
    PLAIN,
    FLOOR,
    OURS,
    NO_CHAIN,
    WAYS
};

/*
 * A shared machine's speed drifts by more than is to be measured. So the copies of the workload
 * take turns on one CPU, with their recorders on another, and each is judged by its own time there.
 */
static void compare_slowdown(const char *name, const char *const *workload)
{
#define RECORD \
    "taskset", "-c", "1", "./perflet", "record", "-o", "/dev/null", "-e", "cpu-clock", "-F", "10000"
#define TIMED                                                   \
    "./perflet", "stat", "-x,", "-e", "task-clock", "sh", "-c", \
        "exec taskset -c 0 \"$@\" >/dev/null", "sh"
    const char *const *ways[WAYS] = {WORDS(TIMED), WORDS(RECORD, "--call-graph", "none", TIMED),
                                     WORDS(RECORD, TIMED),
                                     WORDS(RECORD, "--call-graph", "dwarf,65528", TIMED)};
    struct series floor = {0};
    struct series beyond[WAYS] = {0};
    int runs_with_losses = 0;
    for (int turn = 0; turn < runs; turn++) {
        struct process processes[WAYS];
        double times[WAYS];
        for (int way = 0; way < WAYS; way++)
            processes[way] = start_joined(NULL, ways[way], workload);
        for (int way = 0; way < WAYS; way++) {
            struct process ended = succeeded(finish(processes[way]));
            times[way] = strtod(ended.out, NULL);
            runs_with_losses += way == OURS && strstr(ended.err, "records were lost");
        }
        series_add(&floor, times[FLOOR] / times[PLAIN] - 1);
        for (int way = OURS; way < WAYS; way++)
            series_add(&beyond[way], (times[way] - times[FLOOR]) / times[PLAIN]);
    }
    printf("%s at 10 kHz is slower by\n", name);
    printf("  %-24s %24s %%\n", "without stacks", series_text(&floor, 100, 1));
    printf("  %-24s %24s points more\n", "by default", series_text(&beyond[OURS], 100, 1));
    printf("  %-24s %24s points more\n", "with dwarf,65528",
           series_text(&beyond[NO_CHAIN], 100, 1));
    agree("runs in which records were lost, and none", runs_with_losses, 0, 0);
}

void bench_overhead(void)
{
    bool has_perf = has_peer("perf");
    struct runner runners[] = {
        {.name = "perflet", .line = "./perflet record -- true"},
        {.name = has_perf ? "perf --no-bpf-event" : NULL,
         .line = "perf record --no-bpf-event -- true"},
        {.name = has_perf ? "perf" : NULL, .line = "perf record -- true"},
    };
    race("record -- true", runners, COUNT(runners));
    if (run("taskset", "-c", "0", "taskset", "-c", "1", "true").status != 0) {
        printf("  skipped: the slowdown needs CPUs 0 and 1\n");
        return;
    }
    compare_slowdown("python", PYTHON_WORKLOAD);
    compare_slowdown("sqlite", SQLITE_WORKLOAD);
}
