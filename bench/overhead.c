/* What recording costs before it begins, and what it costs the program that is recorded. */
#include "bench.h"

enum {
    PLAIN,
    FLOOR,
    OURS,
    PERF,
    WAYS
};

static void compare_slowdown(const char *name, const char *const *workload)
{
    static const char *const names[WAYS] = {"unrecorded", "no stacks", "perflet",
                                            "perf dwarf,65528"};
    const char *const *ways[WAYS] = {
        WORDS("timeout", "1h"),
        WORDS("./perflet", "record", "-e", "cpu-clock", "-F", "10000", "--call-graph", "none",
              "--"),
        WORDS("./perflet", "record", "-e", "cpu-clock", "-F", "10000", "--"),
        has_peer("perf") ? WORDS(PERF_RECORD, "-e", "cpu-clock", "-F", "10000", "--call-graph",
                                 "dwarf,65528", "-o", "/dev/null", "--")
                         : NULL,
    };

    /* A machine's speed drifts, so each run is set against the unrecorded one of its turn. */
    struct series slowdowns[WAYS] = {0};
    int runs_with_losses = 0;
    for (int turn = 0; turn < 2 * runs; turn++) {
        double seconds[WAYS];
        for (int i = 0; i < WAYS; i++) {
            int way = turn % 2 ? i : WAYS - 1 - i;
            struct watched watched =
                ways[way] ? watch(NULL, ways[way], workload) : (struct watched){0};
            seconds[way] = watched.command_seconds;
            runs_with_losses += way == OURS && !strstr(succeeded(watched.recorder).err, " 0 lost");
        }
        for (int way = 0; way < WAYS; way++)
            series_add(&slowdowns[way], seconds[way] / seconds[PLAIN] - 1);
    }
    printf("%s at 10 kHz, slower by\n", name);
    for (int way = FLOOR; way < WAYS && ways[way]; way++)
        printf("  %-24s %24s %%\n", names[way], series_text(&slowdowns[way], 100, 1));
    agree("runs in which perflet lost records, and none", runs_with_losses, 0, 0);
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
    compare_slowdown("python", PYTHON_WORKLOAD);
    compare_slowdown("sqlite", SQLITE_WORKLOAD);
}
