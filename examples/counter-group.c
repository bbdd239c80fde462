/* A micro-benchmark: two passes over fresh memory, each measured by a group that is read at once.
 */
#include <perflet/perflet.h>

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES = 4096,
};

static void measure(struct perflet_counters *counters, const char *title, char *block, size_t size)
{
    struct perflet_error error;
    perflet_counters_reset(counters);
    memset(block, 1, size);
    if (perflet_counters_read(counters, &error) < 0)
        errx(1, "%s", error.message);

    printf("%s:", title);
    const struct perflet_count *count;
    for (size_t i = 0; (count = perflet_counters_get(counters, i)); i++)
        if (!(count->flags & PERFLET_COUNT_NEVER_SCHEDULED))
            printf(" %s=%s%" PRIu64 "%s", count->event->name,
                   count->flags & PERFLET_COUNT_SCALED ? "~" : "", count->value,
                   count->event->unit);
    putchar('\n');
}

int main(void)
{
    /* Without a PMU, the first two are left out. */
    struct perflet_error error;
    struct perflet_counters *counters;
    struct perflet_counters_options options = {.size = sizeof options,
                                               .flags = PERFLET_COUNTERS_SKIP_UNSUPPORTED};
    if (perflet_counters_open("{cycles,instructions,task-clock,page-faults}", &options, &counters,
                              &error) < 0)
        errx(1, "%s; %s", error.message, error.remedy);

    size_t size = PAGES * (size_t)getpagesize();
    char *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        err(1, "mmap");
    madvise(block, size, MADV_NOHUGEPAGE);

    perflet_counters_start(counters);
    measure(counters, "first pass", block, size);
    measure(counters, "second pass", block, size);
    perflet_counters_close(counters);
    return 0;
}
