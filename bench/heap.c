/* What record --heap costs, and whether its totals are those of heaptrack. */
#include "bench.h"

static const char *join(const char *const *words)
{
    const char *line = "";
    for (; *words; words++)
        line = format("%s '%s'", line, *words);
    return line;
}

/*
 * As in overhead.c: both copies take turns on one CPU, and each is judged by its own time there.
 * That leaves out the time in which it waits for the recorder, which the race includes.
 */
static void compare_own_time(const char *const *workload)
{
#define TIMED                                                   \
    "./perflet", "stat", "-x,", "-e", "task-clock", "sh", "-c", \
        "exec taskset -c 0 \"$@\" >/dev/null", "sh"
    struct series slowdown = {0};
    struct series recorder = {0};
    for (int turn = 0; turn < runs; turn++) {
        struct process plain = start_joined(NULL, WORDS(TIMED), workload);
        struct watched ours = watch(
            NULL,
            WORDS("taskset", "-c", "1", "./perflet", "record", "--heap", "-o", "/dev/null", TIMED),
            workload);
        double milliseconds = strtod(succeeded(finish(plain)).out, NULL);
        series_add(&slowdown, strtod(succeeded(ours.recorder).out, NULL) / milliseconds - 1);
        series_add(&recorder, ours.cpu_seconds * 1000 / milliseconds);
    }
    printf("  the program's CPU time grows by %s %%\n", series_text(&slowdown, 100, 1));
    printf("  the recorder takes %s %% of it, naming included\n", series_text(&recorder, 100, 1));
}

static void compare_totals(void)
{
    double allocated = number_from("heaptrack_print -p 0 -a 0 -T 0 -H sizes tracked.* >summary && "
                                   "awk '{ sum += $1 * $2 } END { printf \"%.0f\", sum }' sizes");
    double peak = number_from("sed -n 's/^peak heap memory consumption: //p' summary | "
                              "LC_ALL=C numfmt --from=si");
    agree("bytes allocated, and heaptrack's", reported("heap.data", "weight"), allocated,
          allocated / 10);
    printf("  bytes at the peak, and heaptrack's: %.0f and %.0f\n", reported("heap.data", "peak"),
           peak);
}

static void compare_heap(const char *name, const char *const *workload, bool has_heaptrack)
{
    const char *line = join(workload);
    struct runner runners[] = {
        {.name = "alone", .line = line},
        {.name = "perflet record --heap",
         .line = format("./perflet record --heap -o heap.data%s", line)},
        {.name = has_heaptrack ? "heaptrack" : NULL,
         .line = format("env DISPLAY= heaptrack -o tracked%s", line)},
    };
    race(format("%s, until the recording is complete", name), runners, COUNT(runners));
    if (has_heaptrack)
        compare_totals();
    if (run("taskset", "-c", "0", "taskset", "-c", "1", "true").status == 0)
        compare_own_time(workload);
}

void bench_heap(void)
{
    bool has_heaptrack = has_peer("heaptrack");
    compare_heap("python", PYTHON_WORKLOAD, has_heaptrack);
    compare_heap("clang", CLANG_WORKLOAD, has_heaptrack);
    grow("Live blocks, all recorded, with a process for each 200",
         WORDS("./perflet", "record", "--heap=1", "-o", "/dev/null"), "blocks", 10000);
}
