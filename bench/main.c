/* Usage: bench [RUNS] [PART...] */
#include "bench.h"

#include <ctype.h>
#include <sys/wait.h>

static void bench_page(void)
{
    execlp("node", "node", SOURCE_DIRECTORY "/bench/page.mjs", BUILD_DIRECTORY, NULL);
    printf("  skipped: node is not installed\n");
}

static const struct {
    const char *name;
    void (*measure)(void);
    bool only_by_name;
} parts[] = {
    {"reading", bench_reading, false},     {"large", bench_large, false},
    {"symbolize", bench_symbolize, false}, {"stacks", bench_stacks, false},
    {"overhead", bench_overhead, false},   {"heap", bench_heap, false},
    {"spans", bench_spans, false},         {"waits", bench_waits, false},
    {"inference", bench_inference, false}, {"unwinding", bench_unwinding, false},
    {"library", bench_library, false},     {"python", bench_python, false},
    {"java", bench_java, false},           {"node", bench_node, false},
    {"page", bench_page, false},           {"soak", bench_soak, true},
    {"agent", bench_agent, true},          {"agent-hour", bench_agent_hour, true},
    {"fleet", bench_fleet, true},
};

int runs = 5;
static int disagreements;

void agree(const char *what, double ours, double theirs, double tolerance)
{
    bool agrees = ours - theirs <= tolerance && theirs - ours <= tolerance;
    printf("  %s: %.10g and %.10g%s\n", what, ours, theirs, agrees ? "" : "  DISAGREE");
    disagreements += !agrees;
}

/* A program's peak memory counts that of the process which started it, so this one stays small. */
static void run_apart(void (*measure)(void))
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        measure();
        exit(disagreements > 0);
    }
    disagreements += waitpid(child, &status, 0) != child || status != 0;
}

static void run_part(const char *name)
{
    for (size_t i = 0; i < COUNT(parts); i++) {
        if (name ? strcmp(name, parts[i].name) != 0 : parts[i].only_by_name)
            continue;
        printf("\n== %s\n", parts[i].name);
        run_apart(parts[i].measure);
        if (name)
            return;
    }
    if (name)
        errx(2, "there is no part '%s'; see docs/performance.md", name);
}

int main(int argc, char **argv)
{
    int first = 1;
    if (argc > 1 && isdigit((unsigned char)*argv[1]))
        runs = (int)strtol(argv[first++], NULL, 10);
    if (runs < 1 || runs > MOST_RUNS / 4)
        errx(2, "the number of runs is from 1 to %d", MOST_RUNS / 4);
    setvbuf(stdout, NULL, _IOLBF, 0);
    enter_scratch();
    printf("Medians of %d runs, with the least and the greatest in brackets.\n", runs);
    for (int i = first; i < argc; i++)
        run_part(argv[i]);
    if (first == argc)
        run_part(NULL);
    return disagreements > 0;
}
