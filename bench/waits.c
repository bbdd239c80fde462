/* What record --off-cpu costs a ping-pong, and whether an ordinary user's totals are fair. */
#include "bench.h"

#include <sys/stat.h>

/* Two threads on one CPU, which switch for each byte. */
#define GAME                                                                                 \
    "./perflet", "stat", "-x,", "-e", "task-clock", "taskset", "-c", "0", "./planted_waits", \
        "ping_pong", "300000"
#define RECORD "taskset", "-c", "1", "./perflet", "record", "-q", "-o", "waits.data"

static double cpu_time_of(struct process process)
{
    const char *counts = strstr(succeeded(process).out, "ping_pong");
    return strtod(strchr(counts, '\n'), NULL);
}

static void measure_game(const char *title, const struct launch *launch,
                         const char *const *recorder)
{
    struct series slowdown = {0};
    struct series rate = {0};
    for (int turn = 0; turn < runs; turn++) {
        double alone = cpu_time_of(run_with(launch, GAME));
        unlink("waits.data");
        struct process recorded = finish(start_joined(launch, recorder, WORDS(GAME)));
        struct stat file = {0};
        stat("waits.data", &file);
        series_add(&slowdown, cpu_time_of(recorded) / alone - 1);
        series_add(&rate, (double)file.st_size / recorded.seconds);
    }
    printf("  %-28s its CPU time grows by %s %%, ", title, series_text(&slowdown, 100, 0));
    printf("and the file by %s MB/s\n", series_text(&rate, 1e-6, 1));
}

static const char *const naps[] = {"tiny_nap", "other_tiny_nap", "longer_nap"};

/* Adds each nap's percentage of the time off the CPU to its series. */
static void measure_naps(const struct launch *launch, struct series shares[COUNT(naps)])
{
    unlink("waits.data");
    succeeded(run_with(launch, "./perflet", "record", "-q", "-o", "waits.data", "--off-cpu",
                       "./planted_waits", "naps"));
    for (size_t i = 0; i < COUNT(naps); i++)
        series_add(&shares[i],
                   number_from(format(
                       "./perflet report -i waits.data --event off-cpu --format folded | awk "
                       "'/;%s;/ { own += $NF } { all += $NF } END { print 100 * own / all }'",
                       naps[i])));
}

/* Root has a sample of every wait, where an ordinary user has an estimate. */
static void compare_naps(const struct launch *user)
{
    if (geteuid() != 0) {
        printf("  skipped: comparing the shares of naps needs root\n");
        return;
    }
    struct series estimated[COUNT(naps)] = {0};
    struct series sampled[COUNT(naps)] = {0};
    for (int turn = 0; turn < runs; turn++) {
        measure_naps(user, estimated);
        measure_naps(NULL, sampled);
    }
    for (size_t i = 0; i < COUNT(naps); i++)
        agree(format("percent in %s, for an ordinary user and for root", naps[i]),
              series_median(&estimated[i]), series_median(&sampled[i]), 5);
}

void bench_waits(void)
{
    const struct launch user = {.as_user = true};
    measure_game("record -e cpu-clock:", NULL, WORDS(RECORD, "-e", "cpu-clock"));
    measure_game("record --off-cpu:", NULL, WORDS(RECORD, "--off-cpu"));
    measure_game("the same, as a user:", &user, WORDS(RECORD, "--off-cpu"));
    if (has_peer("perf"))
        measure_game("perf record -g, each switch:", NULL,
                     WORDS("taskset", "-c", "1", PERF_RECORD, "-o", "waits.data", "-g", "-e",
                           "context-switches", "-c", "1", "--switch-events"));
    compare_naps(&user);

    grow("Threads that meet, take a lock and sleep",
         WORDS("./perflet", "record", "--off-cpu", "-o", "waits.data"), "waiters", 200);
    grow("Processes with 8 kB of arguments, under the flight recorder",
         WORDS("./perflet", "record", "--off-cpu", "--overwrite", "--keep", "0.3", "-o",
               "waits.data"),
         "commands", 100);
}
