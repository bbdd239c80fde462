/* Checks the paranoid level, then resets, enables, disables and reads a task-clock counter. */
#include <perflet/perflet.h>

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

/* Uses 50 ms of CPU time. */
static void work(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;)
        ;
}

int main(void)
{
    struct perflet_error error;
    int level;
    if (perflet_paranoid_level(&level, &error) < 0)
        errx(1, "%s", error.message);
    printf("perf_event_paranoid: %d\n", level);

    struct perflet_counters *counters;
    if (perflet_counters_open("task-clock", NULL, &counters, &error) < 0)
        errx(1, "%s; %s", error.message, error.remedy);

    perflet_counters_reset(counters);
    perflet_counters_start(counters);
    work();
    perflet_counters_stop(counters);
    work(); /* not counted */

    if (perflet_counters_read(counters, &error) < 0)
        errx(1, "%s", error.message);
    const struct perflet_count *count = perflet_counters_get(counters, 0);
    printf("%s: %" PRIu64 " %s\n", count->event->name, count->value, count->event->unit);

    perflet_counters_close(counters);
    return 0;
}
