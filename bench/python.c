/* What reading Python costs at 999 Hz, beside the peers that do not stop the program either. */
#include "bench.h"

#include <sys/syscall.h>

#define PY_SPY BUILD_DIRECTORY "/py-spy/bin/py-spy"
#define AUSTIN BUILD_DIRECTORY "/austin/bin/austin"
#define STANDARD_LIBRARY SOURCE_DIRECTORY "/../shared/workloads/stdlib.py"

/* The command's own CPU time. */
static double seconds_alone(const char *const *command)
{
    const char *const *timer = WORDS("./perflet", "stat", "-x,", "-e", "task-clock");
    return strtod(succeeded(run_joined(NULL, timer, command)).out, NULL) / 1000;
}

static void compare_recorders(const char *title, const char *const *command)
{
    const struct {
        const char *name;
        const char *const *words;
        struct launch launch;
    } ways[] = {
        {"perflet", WORDS("./perflet", "record", "-e", "cpu-clock"), {0}},
        {"perflet without BPF",
         WORDS("./perflet", "record", "-e", "cpu-clock"),
         {.refused_call = SYS_bpf}},
        {"Austin", WORDS(AUSTIN, "-i", "1001", "-o", "austin.out"), {0}},
        {"py-spy --nonblocking",
         WORDS(PY_SPY, "record", "--nonblocking", "-r", "999", "-f", "raw", "-o", "spy.out", "--"),
         {0}},
    };
    struct series shares[COUNT(ways)] = {0};
    for (int turn = 0; turn < runs; turn++) {
        double alone = seconds_alone(command);
        for (size_t i = 0; i < COUNT(ways); i++)
            if (access(ways[i].words[0], X_OK) == 0)
                series_add(&shares[i],
                           watch(&ways[i].launch, ways[i].words, command).cpu_seconds / alone);
    }
    printf("%s: the recorder's CPU time, naming included, is this share of the program's\n", title);
    for (size_t i = 0; i < COUNT(ways); i++) {
        if (shares[i].count)
            printf("  %-24s %24s %%\n", ways[i].name, series_text(&shares[i], 100, 1));
        else
            printf("  skipped: %s is not installed\n", ways[i].name);
    }
}

void bench_python(void)
{
    if (access(STANDARD_LIBRARY, R_OK) == 0)
        compare_recorders("Many short calls", WORDS("/usr/bin/python3", STANDARD_LIBRARY, "40"));
    compare_recorders("mix.py", WORDS("/usr/bin/python3", "mix.py", "100"));
}
