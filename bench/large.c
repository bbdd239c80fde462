/* The largest profiles, beside perf or the first release. */
#include "bench.h"

#include <inttypes.h>

#define FIRST_RELEASE BUILD_DIRECTORY "/first-release"
#define OLD FIRST_RELEASE "/build/perflet"

static void build_first_release(void)
{
    succeeded(run("sh", "-ec",
                  "mkdir -p \"$1\"; [ -x \"$1/build/perflet\" ] && exit;"
                  "git -C \"$2\" archive $(awk '$1 == \"0.1\" {print $2}' \"$2/abi/releases\") |"
                  "tar -x -C \"$1\"; make -C \"$1\"",
                  "sh", FIRST_RELEASE, SOURCE_DIRECTORY));
}

static void race_old(const char *title, const char *words)
{
    struct runner runners[] = {{.name = "perflet", .line = format("./perflet %s", words)},
                               {.name = "perflet 0.1", .line = format(OLD " %s", words)}};
    race(title, runners, COUNT(runners));
}

static void compare_distinct(void)
{
    succeeded(run("./perflet", "record", "-e", "page-faults", "-c", "1", "-m", "256M",
                  "--call-graph", "dwarf,2048", "./distinct", "1000000"));
    agree("distinct stacks, and faults",
          number_from("./perflet report --format folded | grep -c ';fault '"), 1e6, 1e4);
    race_old("a million distinct stacks to a table", "report");
    race_old("to a page", "report -o perf.html");
    race_old("to a diff", "diff perf.data perf.data");
}

static void compare_fibonacci(void)
{
    succeeded(run(PERF_RECORD, "-F", "20000", "-g", "--", "node", "fibonacci.js", "40"));
    struct runner runners[] = {{.name = "perflet", .line = "./perflet report --format folded"},
                               {.name = "perf script", .line = "perf script"}};
    race("perf's recording of a recursion in plain node, to folded", runners, COUNT(runners));
}

/* Each address comes twice, in scattered order. */
static const char *record_with_map(uint64_t lines)
{
    FILE *file = fopen(format("%" PRIu64 ".map", lines), "we");
    for (uint64_t i = 0; file && i < lines; i++)
        fprintf(file, "%" PRIx64 " 40 function_%" PRIu64 "\n",
                0x10000000 + 64 * (i * 7919 % (lines / 2)), i);
    if (!file || fclose(file) != 0)
        err(1, "cannot write a map");
    return format("./perflet record sh -c 'echo $$ >>pids; cp %" PRIu64 ".map /tmp/perf-$$.map; "
                  "exec ./jit nameless 0.02'",
                  lines);
}

static void compare_maps(void)
{
    struct runner runners[] = {{.name = "40,000 lines", .line = record_with_map(40000)},
                               {.name = "400,000 lines", .line = record_with_map(400000)}};
    race("a short recording, with a perf map that uses each address twice", runners, 2);
    succeeded(run("sh", "-c", "for pid in $(cat pids); do rm /tmp/perf-$pid.map; done"));
}

static double percent_lost(const char *program, const char *depth)
{
    succeeded(run(program, "record", "-F", "10000", "./distinct", "deep", depth));
    double lost = reported("perf.data", "lost");
    return 100 * lost / (reported("perf.data", "samples") + lost);
}

static void compare_recursion(const char *depth)
{
    struct series ours = {0};
    struct series old = {0};
    for (int turn = 0; turn < runs; turn++) {
        series_add(&ours, percent_lost("./perflet", depth));
        series_add(&old, percent_lost(OLD, depth));
    }
    printf("a recursion %s deep at 10 kHz loses\n", depth);
    printf("  %-24s %24s %%\n", "perflet", series_text(&ours, 1, 1));
    printf("  %-24s %24s %%\n", "perflet 0.1", series_text(&old, 1, 1));
}

void bench_large(void)
{
    build_first_release();
    compare_distinct();
    if (has_peer("perf") && has_peer("node"))
        compare_fibonacci();
    compare_maps();
    compare_recursion("3000");
    compare_recursion("7000");
}
