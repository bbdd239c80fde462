/*
 * Usage: run-cases TEST_PROGRAM [PATTERN [PATTERN_TO_SKIP]]
 *
 * A host can stop one CPU of a virtual machine for 100 ms while the others go on. Rings then
 * overflow and live stacks go stale, however good the recorder is. So a thread on each CPU watches
 * for that, and a case that failed during such a pause is run again, which the output says.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    TICK_MS = 10,
    LEAST_PAUSE_MS = 30, /* a thread that mostly sleeps gets even a busy CPU far sooner */
    MOST_TRIES = 5,
    MOST_CASES = 8,
};

/* The cases of one run that failed during a pause. */
struct excuses {
    size_t count;
    struct excuse {
        char name[128];
        long pause_ms;
    } cases[MOST_CASES];
};

static long longest_pause_ms; /* since the current case began; atomic */

static long now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static void *watch_cpu(void *cpu)
{
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET((uintptr_t)cpu, &own);
    sched_setaffinity(0, sizeof own, &own);
    for (long before = now_ms(), after;; before = after) {
        usleep(TICK_MS * 1000);
        after = now_ms();
        if (after - before - TICK_MS > __atomic_load_n(&longest_pause_ms, __ATOMIC_RELAXED))
            __atomic_store_n(&longest_pause_ms, after - before - TICK_MS, __ATOMIC_RELAXED);
    }
    return NULL;
}

static void watch_cpus(void)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof allowed, &allowed);
    pthread_t thread;
    for (uintptr_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && pthread_create(&thread, NULL, watch_cpu, (void *)cpu))
            errx(1, "cannot start a thread");
}

/* Returns the reading end of its stdout and stderr. */
static FILE *start(char **words, pid_t *pid)
{
    int ends[2];
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) < 0 || posix_spawn_file_actions_init(&actions) ||
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO) ||
        posix_spawn(pid, words[0], &actions, NULL, words, environ))
        errx(1, "cannot start %s", words[0]);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return fdopen(ends[0], "r");
}

/* False unless all that failed is in `excuses`. A test's exit status is its number of failures. */
static bool run(char **words, struct excuses *excuses)
{
    pid_t pid;
    FILE *output = start(words, &pid);
    char line[4096];
    struct excuse current = {"", 0};
    while (output && fgets(line, sizeof line, output)) {
        fputs(line, stdout);
        if (sscanf(line, "[ RUN ] %127s", current.name) == 1)
            __atomic_store_n(&longest_pause_ms, 0, __ATOMIC_RELAXED);
        if (strstr(line, "test(s) run."))
            *current.name = '\0';
        current.pause_ms = __atomic_load_n(&longest_pause_ms, __ATOMIC_RELAXED);
        if (*current.name && strstr(line, "[  FAILED  ]") && strstr(line, current.name) &&
            current.pause_ms >= LEAST_PAUSE_MS && excuses->count < MOST_CASES)
            excuses->cases[excuses->count++] = current;
    }
    int status;
    bool has_exited = waitpid(pid, &status, 0) == pid && WIFEXITED(status);
    if (output)
        fclose(output);
    return has_exited && !*current.name && (size_t)WEXITSTATUS(status) == excuses->count;
}

static bool passes_again(char *program, struct excuse excuse)
{
    for (int try = 1; try < MOST_TRIES; try++) {
        printf("repeated %s: a CPU stood still for %ld ms\n", excuse.name, excuse.pause_ms);
        struct excuses again = {0};
        if (!run((char *[]){program, excuse.name, NULL}, &again))
            return false;
        if (!again.count)
            return true;
        excuse = again.cases[0];
    }
    return false;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: run-cases TEST_PROGRAM [PATTERN [PATTERN_TO_SKIP]]");
    setvbuf(stdout, NULL, _IOLBF, 0);
    watch_cpus();
    struct excuses excuses = {0};
    bool passes = run(argv + 1, &excuses);
    for (size_t i = 0; passes && i < excuses.count; i++)
        passes = passes_again(argv[1], excuses.cases[i]);
    return !passes;
}
