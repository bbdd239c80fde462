#include "event/generic.h"

#include "base/abi.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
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
    {"bpf-output", NULL, SOFTWARE(BPF_OUTPUT)},
    {"cgroup-switches", NULL, PERF_TYPE_SOFTWARE, PFL_COUNT_CGROUP_SWITCHES},
};

/* A cache event is "CACHE-OPERATION-RESULT". Each list is in the kernel's order. */
#define SPELLINGS 5
static const char *const caches[][SPELLINGS] = {
    {"L1-dcache", "l1-data", "l1-d", "l1d"},
    {"L1-icache", "l1-instruction", "l1-i", "l1i"},
    {"LLC"},
    {"dTLB", "d-tlb", "data-tlb"},
    {"iTLB", "i-tlb", "instruction-tlb"},
    {"branch", "bpu", "btb"},
    {"node"},
};
static const char *const operations[][SPELLINGS] = {
    {"load", "loads", "read"},
    {"store", "stores", "write"},
    {"prefetch", "prefetches"},
};
static const char *const results[][SPELLINGS] = {
    {"refs", "references", "access", "accesses"},
    {"misses", "miss"},
};

/* Code is never stored, and only caches prefetch it. */
static bool cache_has(size_t cache, size_t operation)
{
    if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
        return operation == PERF_COUNT_HW_CACHE_OP_READ;
    return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* Steps over one of the words and the dash after it, and returns which; else -1. */
static int take_word(const char **text, const char *const (*words)[SPELLINGS], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (const char *const *word = words[i]; *word; word++) {
            size_t length = strlen(*word);
            if (strncasecmp(*text, *word, length) == 0 && strchr("-", (*text)[length])) {
                *text += length + ((*text)[length] == '-');
                return (int)i;
            }
        }
    }
    return -1;
}

static bool find_cache_event(const char *name, uint64_t *config)
{
    int cache = take_word(&name, caches, PFL_COUNT(caches));
    int operation = take_word(&name, operations, PFL_COUNT(operations));
    int result = take_word(&name, results, PFL_COUNT(results));
    if (cache < 0 || *name || (operation < 0 && result < 0))
        return false;
    *config = (uint64_t)(cache | PFL_MAX(operation, 0) << 8 | PFL_MAX(result, 0) << 16);
    return cache_has((size_t)cache, (size_t)PFL_MAX(operation, 0));
}

static bool find_raw_event(const char *name, uint64_t *config)
{
    if (*name++ != 'r')
        return false;
    name += pfl_text_starts_with(name, "0x") ? 2 : 0;
    size_t digits = strspn(name, "0123456789abcdef");
    *config = strtoull(name, NULL, 16);
    return digits && digits <= 16 && !name[digits];
}

bool pfl_generic_find(const char *name, uint32_t *type, uint64_t *config)
{
    for (const struct generic_event *event = events; event < events + PFL_COUNT(events); event++) {
        if (strcmp(name, event->name) == 0 || (event->alias && strcmp(name, event->alias) == 0)) {
            *type = event->type;
            *config = event->config;
            return true;
        }
    }
    *type = find_cache_event(name, config) ? PERF_TYPE_HW_CACHE : PERF_TYPE_RAW;
    return *type == PERF_TYPE_HW_CACHE || find_raw_event(name, config);
}

void pfl_generic_capitalise(char *name)
{
    for (size_t i = 0; i < PFL_COUNT(caches); i++)
        if (strncasecmp(name, caches[i][0], strlen(caches[i][0])) == 0)
            memcpy(name, caches[i][0],
                   strlen(caches[i][0])); // NOLINT(bugprone-not-null-terminated-result)
}

const char *pfl_generic_name(uint32_t type, uint64_t config)
{
    for (const struct generic_event *event = events; event < events + PFL_COUNT(events); event++)
        if (event->type == type && event->config == config)
            return event->name;
    return NULL;
}

void pfl_generic_visit(pfl_name_visitor *visit, void *context)
{
    for (const struct generic_event *event = events; event < events + PFL_COUNT(events); event++)
        visit(event->name,
              event->type == PERF_TYPE_HARDWARE ? PERFLET_EVENT_HARDWARE : PERFLET_EVENT_SOFTWARE,
              context);

    for (size_t cache = 0; cache < PFL_COUNT(caches); cache++) {
        for (size_t operation = 0; operation < PFL_COUNT(operations); operation++) {
            char name[48];
            if (!cache_has(cache, operation))
                continue;
            snprintf(name, sizeof name, "%s-%s", caches[cache][0], operations[operation][1]);
            visit(name, PERFLET_EVENT_CACHE, context);
            snprintf(name, sizeof name, "%s-%s-misses", caches[cache][0], operations[operation][0]);
            visit(name, PERFLET_EVENT_CACHE, context);
        }
    }
}
