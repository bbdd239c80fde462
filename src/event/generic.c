#include "event/generic.h"

#include <strings.h>

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event

static const struct generic_event {
    const char *name, *alias;
    uint32_t type, config;
} events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK)},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS)},
    {"dummy", NULL, SOFTWARE(DUMMY)},
};

bool pfl_generic_find(const char *name, struct pfl_spec *spec)
{
    for (const struct generic_event *event = events; event < events + PFL_COUNT(events); event++) {
        if (strcasecmp(name, event->name) == 0 ||
            (event->alias && strcasecmp(name, event->alias) == 0)) {
            spec->attr.known.type = event->type;
            spec->attr.known.config = event->config;
            spec->unit = pfl_attr_unit(&spec->attr.known);
            return true;
        }
    }
    return false;
}
