/*
 * Follows this thread's context switches, and tells blocking from preemption: first it sleeps, and
 * then it shares its CPU with a busy thread.
 */
#include <perflet/perflet.h>

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static void *spin(void *unused)
{
    struct timespec used = {0};
    while (used.tv_nsec < 50000000 && !used.tv_sec)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return unused;
}

static void report(struct perflet_sampler *sampler, const char *phase)
{
    int switches[2] = {0};
    double away[2] = {0};
    uint64_t left_at = 0;
    bool preempted = false;
    for (const struct perflet_record *record; perflet_sampler_next(sampler, &record, NULL) > 0;) {
        if (record->type != PERF_RECORD_SWITCH)
            continue;
        if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
            preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
            left_at = record->time;
        } else if (left_at) {
            switches[preempted]++;
            away[preempted] += (double)(record->time - left_at) / 1e6;
        }
    }
    printf("%s: blocked %d times for %.1f ms, preempted %d times for %.1f ms\n", phase, switches[0],
           away[0], switches[1], away[1]);
}

int main(void)
{
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    sched_setaffinity(0, sizeof one_cpu, &one_cpu);

    /* The dummy event takes no samples. It only carries the other records. */
    struct perflet_error error;
    struct perflet_sampler *sampler;
    struct perflet_sampler_options options = {.size = sizeof options,
                                              .flags = PERFLET_SAMPLER_SWITCHES};
    if (perflet_sampler_open("dummy:u", &options, &sampler, &error) < 0)
        errx(1, "%s; %s", error.message, error.remedy);
    perflet_sampler_start(sampler);

    for (int i = 0; i < 5; i++)
        usleep(10000);
    report(sampler, "sleeping");

    pthread_t rival;
    pthread_create(&rival, NULL, spin, NULL);
    spin(NULL);
    report(sampler, "competing");

    pthread_join(rival, NULL);
    perflet_sampler_close(sampler);
    return 0;
}
