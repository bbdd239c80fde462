/* The machines. Names and encodings are those of the drivers; the rates are made up. */
#include "simulated.h"

#include <stdlib.h>
#include <string.h>

#define X86_FORMATS                                                           \
    "format/event=config:0-7 format/umask=config:8-15 format/edge=config:18 " \
    "format/any=config:21 format/inv=config:23 format/cmask=config:24-31 "
#define INTEL_FILES X86_FORMATS "format/ldlat=config1:0-15 caps/max_precise=3 caps/branches=32"
#define ARM_FILES "format/event=config:0-15 format/long=config1:0 format/rdpmc=config1:1"

/* arch/x86/events/intel/core.c */
static const struct sim_alias golden_cove[] = {
    {"cpu-cycles", "event=0x3c", 1},
    {"instructions", "event=0xc0", 2},
    {"slots", "event=0x00,umask=0x4", 6},
    {"topdown-retiring", "event=0x00,umask=0x80", 2.4},
    {"topdown-bad-spec", "event=0x00,umask=0x81", 0.6},
    {"topdown-fe-bound", "event=0x00,umask=0x82", 1.2},
    {"topdown-be-bound", "event=0x00,umask=0x83", 1.8},
    {"mem-loads", "event=0xcd,umask=0x1,ldlat=3", 0.5},
    {"mem-stores", "event=0xcd,umask=0x2", 0.2},
    {"mem-loads-aux", "event=0x03,umask=0x82", 0.5},
    {0},
};
static const struct sim_alias gracemont[] = {
    {"cpu-cycles", "event=0x3c", 1},
    {"instructions", "event=0xc0", 2},
    {"topdown-retiring", "event=0xc2,umask=0x0", 1},
    {"topdown-bad-spec", "event=0x73,umask=0x0", 0.25},
    {"topdown-fe-bound", "event=0x71,umask=0x0", 0.75},
    {"topdown-be-bound", "event=0x74,umask=0x0", 3},
    {"mem-loads", "event=0xd0,umask=0x5,ldlat=3", 0.5},
    {"mem-stores", "event=0xd0,umask=0x6", 0.2},
    {0},
};
static const struct sim_alias skylake[] = {
    {"cpu-cycles", "event=0x3c", 1},
    {"topdown-total-slots", "event=0x3c,umask=0x0", 1, "4"},
    {"topdown-slots-issued", "event=0xe,umask=0x1", 2.2},
    {"topdown-slots-retired", "event=0xc2,umask=0x2", 2},
    {"topdown-fetch-bubbles", "event=0x9c,umask=0x1", 0.4},
    {"topdown-recovery-bubbles", "event=0xd,umask=0x3,cmask=1", 0.1, "4"},
    {"mem-loads", "event=0xcd,umask=0x1,ldlat=3", 0.5},
    {"mem-stores", "event=0xd0,umask=0x82", 0.2},
    {0},
};

/* arch/x86/events/intel/uncore_snbep.c, arch/x86/events/rapl.c */
static const struct sim_alias memory_controller[] = {
    {"cas_count_read", "event=0x04,umask=0x03", 1, "6.103515625e-5", "MiB"},
    {0},
};
static const struct sim_alias energy[] = {
    {"energy-pkg", "event=0x02", 1, "2.3283064365386962890625e-10", "Joules"},
    {0},
};

static const struct sim_alias zen[] = {{"cpu-cycles", "event=0x76", 1}, {0}};

/* drivers/perf/arm_pmuv3.c */
static const struct sim_alias cortex[] = {
    {"cpu_cycles", "event=0x0011", 1},
    {"inst_retired", "event=0x0008", 2},
    {"br_retired", "event=0x0021", 0.4},
    {"br_mis_pred", "event=0x0010", 0.01},
    {"l1d_cache", "event=0x0004", 0.5},
    {"l1d_cache_refill", "event=0x0003", 0.05},
    {0},
};

/* drivers/perf/apple_m1_cpu_pmu.c */
static const struct sim_alias apple[] = {
    {"cycles", "event=0x02", 1},
    {"instructions", "event=0x8c", 2},
    {0},
};

#define GOLDEN_COVE(name, cpus)                                                 \
    {                                                                           \
        name, PERF_TYPE_RAW, SIM_INTEL, cpus, INTEL_FILES, golden_cove, 12, 32, \
            .has_metrics = true                                                 \
    }
#define SOCKETS(cpus)                                                              \
    {"uncore_imc_0", 20, SIM_UNCORE, cpus, X86_FORMATS, memory_controller, 4},     \
        {"uncore_imc_1", 21, SIM_UNCORE, cpus, X86_FORMATS, memory_controller, 4}, \
    {                                                                              \
        "power", 22, SIM_UNCORE, cpus, "format/event=config:0-7", energy, 100      \
    }
#define CORTEX                                                         \
    {"armv8_cortex_a55", 10, SIM_ARM, "1,4-7", ARM_FILES, cortex, 7},  \
    {                                                                  \
        "armv8_cortex_a76", 11, SIM_ARM, "0,2-3", ARM_FILES, cortex, 7 \
    }

/* Where there are two core types, CPU 0 is a big core and CPU 1 a small one. */
static const struct sim_machine machines[] = {
    {"server", "0-3", VERSION(6, 1), SIM_WATCHDOG, {GOLDEN_COVE("cpu", NULL), SOCKETS("0,2")}},
    {"huge",
     "0-599,604-1099",
     VERSION(6, 12),
     SIM_WATCHDOG,
     {GOLDEN_COVE("cpu", NULL), SOCKETS("0,1050")}},
    {"skylake",
     "0-3",
     VERSION(5, 10),
     SIM_WATCHDOG | SIM_OVERSHOOTS,
     {{"cpu", PERF_TYPE_RAW, SIM_INTEL, NULL, INTEL_FILES, skylake, 7, 32}}},
    {"hybrid",
     "0-4,6-7",
     VERSION(6, 12),
     SIM_WATCHDOG,
     {GOLDEN_COVE("cpu_core", "0,2-3"),
      {"cpu_atom", 10, SIM_INTEL, "1,4,6-7", INTEL_FILES, gracemont, 9, 32,
       .lacks_l1d_misses = true}}},
    {"amd",
     "0-3",
     VERSION(6, 1),
     SIM_WATCHDOG,
     {{"cpu", PERF_TYPE_RAW, SIM_AMD, NULL, X86_FORMATS "caps/max_precise=0", zen, 6},
      {"ibs_fetch", 10, SIM_IBS, NULL, "format/rand_en=config:57", NULL, 1},
      {"ibs_op", 11, SIM_IBS, NULL, "format/cnt_ctl=config:19", NULL, 1},
      {"amd_l3", 12, SIM_UNCORE, "0,2", X86_FORMATS, NULL, 6}}},
    {"big-little-5.10", "0-7", VERSION(5, 10), 0, {CORTEX}},
    {"big-little-6.1", "0-7", VERSION(6, 1), 0, {CORTEX}},
    {"big-little", "0-7", VERSION(6, 12), 0, {CORTEX}},
    {"apple",
     "0-7",
     VERSION(6, 12),
     0,
     {{"apple_icestorm_pmu", 10, SIM_APPLE, "1,4-6", "format/event=config:0-7", apple, 10},
      {"apple_firestorm_pmu", 11, SIM_APPLE, "0,2-3,7", "format/event=config:0-7", apple, 10}}},
};

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define LOADS(cache, result) \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct generic {
    uint32_t type, config;
    double rate;
} generics[] = {
    {HARDWARE(CPU_CYCLES), 1},
    {HARDWARE(INSTRUCTIONS), 2},
    {HARDWARE(BRANCH_INSTRUCTIONS), 0.4},
    {HARDWARE(BRANCH_MISSES), 0.01},
    {HARDWARE(CACHE_REFERENCES), 0.5},
    {HARDWARE(CACHE_MISSES), 0.05},
    {LOADS(L1D, ACCESS), 0.5},
    {LOADS(L1D, MISS), 0.05},
    {LOADS(LL, ACCESS), 0.02},
    {LOADS(LL, MISS), 0.005},
    {LOADS(DTLB, ACCESS), 0.5},
    {LOADS(DTLB, MISS), 0.001},
};

const struct sim_machine *sim_machine;

const struct sim_machine *sim_find_machine(const char *name)
{
    for (size_t i = 0; i < COUNT(machines); i++)
        if (strcmp(machines[i].name, name) == 0)
            return &machines[i];
    return NULL;
}

bool sim_list_has(const char *cpus, int cpu)
{
    for (char *at = (char *)cpus; *at; at += *at == ',') {
        long first = strtol(at, &at, 10);
        long last = *at == '-' ? strtol(at + 1, &at, 10) : first;
        if (cpu >= first && cpu <= last)
            return true;
    }
    return false;
}

static uint64_t term(const char *terms, const char *key)
{
    const char *found = strstr(terms, key);
    return found ? strtoull(found + strlen(key), NULL, 0) : 0;
}

/* m1_pmu_perf_map has only the first two, and glp_hw_cache_event_ids no L1D read miss. */
static double generic_rate(const struct sim_pmu *pmu, const struct perf_event_attr *attr)
{
    size_t count = pmu->driver == SIM_APPLE ? 2 : COUNT(generics);
    for (const struct generic *event = generics; event < generics + count; event++) {
        bool is_l1d_miss = event->type == PERF_TYPE_HW_CACHE && event->config == 1 << 16;
        if (event->type == attr->type && event->config == (uint32_t)attr->config)
            return is_l1d_miss && pmu->lacks_l1d_misses ? 0 : event->rate;
    }
    return 0;
}

double sim_rate(const struct sim_pmu *pmu, const struct perf_event_attr *attr)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    if (is_generic && pmu->driver < SIM_IBS)
        return generic_rate(pmu, attr);
    for (const struct sim_alias *alias = pmu->aliases; alias && alias->name; alias++)
        if ((term(alias->terms, "event=") | term(alias->terms, "umask=") << 8) ==
            (uint16_t)attr->config)
            return alias->rate;
    return 1;
}
