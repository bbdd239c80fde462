#include "count/residency.h"

#include "base/file.h"
#include "count/scale.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A thread that reads its own counters would count the reading of all these. */
static bool is_wanted(const struct perflet_events *set)
{
    bool has_core_type = false;
    pfl_vector_each (spec, &set->specs.list)
        has_core_type |= pfl_spec_core_type(spec) != NULL;
    return has_core_type && !pfl_places_are_cpus(&set->places) &&
           set->places.kind != PERFLET_TARGET_THIS_THREAD;
}

static bool list_cpus(struct pfl_residency *residency, const struct perflet_events *set)
{
    pfl_cpus cpus = {0};
    bool fits = true;
    pfl_vector_each (pmu, &set->specs.pmus) {
        cpus.count = 0;
        fits &= !pmu->is_core || !pmu->cpus || pfl_cpus_parse(pmu->cpus, &cpus, NULL) == 0;
        pfl_vector_each (cpu, &cpus)
            fits &= pfl_vector_push(&residency->cpus,
                                    (struct pfl_cpu_clock){.cpu = *cpu, .core_type = pmu});
    }
    pfl_vector_free(&cpus);
    return fits;
}

static bool open_on_thread(struct pfl_residency *residency, const struct perflet_events *set,
                           pid_t tid)
{
    union perflet_attr attr = pfl_event_modest();
    attr.known.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.known.inherit = pfl_places_are_inherited(&set->places);
    attr.known.enable_on_exec = set->places.kind == PERFLET_TARGET_COMMAND;
    pfl_vector_each (cpu, &residency->cpus) {
        if (!pfl_vector_push(&residency->clocks, *cpu))
            return false;
        int fd = pfl_event_open(&attr, tid, cpu->cpu, -1, 0);
        residency->clocks.items[residency->clocks.count - 1].fd = fd;
        if (!pfl_event_is_affordable(fd))
            return false;
    }
    return true;
}

static void close_from(struct pfl_residency *residency, size_t place)
{
    while (residency->clocks.count > place * residency->cpus.count)
        pfl_file_close(&residency->clocks.items[--residency->clocks.count].fd);
}

void pfl_residency_open(struct pfl_residency *residency, const struct perflet_events *set,
                        size_t first_place)
{
    close_from(residency, first_place);
    if (!is_wanted(set))
        return;
    if (first_place == 0) {
        residency->cpus.count = 0;
        residency->has_failed = !list_cpus(residency, set);
    }
    for (size_t i = first_place; !residency->has_failed && i < set->places.list.count; i++)
        residency->has_failed = !open_on_thread(residency, set, set->places.list.items[i].tid);
    if (residency->has_failed)
        close_from(residency, 0);
}

void pfl_residency_free(struct pfl_residency *residency)
{
    close_from(residency, 0);
    pfl_vector_free(&residency->clocks);
    pfl_vector_free(&residency->cpus);
}

void pfl_residency_switch(const struct pfl_residency *residency, bool on)
{
    pfl_vector_each (clock, &residency->clocks)
        if (clock->fd >= 0)
            ioctl(clock->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void pfl_residency_read(struct pfl_residency *residency)
{
    uint64_t count_and_time[2];
    pfl_vector_each (clock, &residency->clocks)
        if (clock->fd >= 0 && read(clock->fd, count_and_time, sizeof count_and_time) > 0)
            clock->time = count_and_time[1] - clock->baseline;
}

void pfl_residency_lap(struct pfl_residency *residency)
{
    pfl_vector_each (clock, &residency->clocks) {
        clock->baseline += clock->time;
        clock->time = 0;
    }
}

uint64_t pfl_residency_share(const struct pfl_residency *residency, size_t place,
                             const struct pfl_pmu *core_type, uint64_t time)
{
    uint64_t own = 0;
    uint64_t all = 0;
    size_t end = PFL_MIN((place + 1) * residency->cpus.count, residency->clocks.count);
    for (size_t i = place * residency->cpus.count; i < end; i++) {
        const struct pfl_cpu_clock *clock = &residency->clocks.items[i];
        own += clock->core_type == core_type ? clock->time : 0;
        all += clock->time;
    }
    return all ? pfl_scale(time, own, all) : UINT64_MAX;
}
