#include "query/data_source.h"

#include "base/abi.h"
#include "base/macros.h"

#include <perflet/fields.h>

#include <linux/hw_breakpoint.h>
#include <stdio.h>

enum {
    FIRST_LEVEL_BIT = 3, /* those below tell a hit or a miss */
    SNOOP_PEER = 1 << 1, /* Arm's counterpart of PERF_MEM_SNOOP_HITM, in `snoopx` */
};

/* Newer kernels give the level as a number, older ones as a bit. NULL if there is neither. */
static const char *level_name(struct perflet_data_source source)
{
    static const char *const numbers[16] = {
        NULL,   "L1",       "L2",  "L3",  "L4",    "L2 miss buffer", "memory-side cache",
        "L0",   "uncached", "CXL", "I/O", "cache", "fill buffer",    "RAM",
        "PMEM", NULL};
    static const char *const bits[] = {"L1",           "fill buffer", "L2",         "L3",
                                       "RAM",          "remote RAM",  "remote RAM", "remote cache",
                                       "remote cache", "I/O",         "uncached"};

    const char *name = numbers[source.lvl_num % PFL_COUNT(numbers)];
    for (size_t i = 0; !name && i < PFL_COUNT(bits); i++)
        name = source.lvl >> (FIRST_LEVEL_BIT + i) & 1 ? bits[i] : NULL;
    return name;
}

struct pfl_data_source pfl_data_source_of(const struct perf_event_attr *attr,
                                          const struct perflet_sample *sample)
{
    struct perflet_data_source source = perflet_data_source_unpack(sample->data_src);
    uint32_t watched = attr->type == PERF_TYPE_BREAKPOINT ? attr->bp_type : 0;
    struct pfl_data_source access = {
        .is_load = (source.op & PERF_MEM_OP_LOAD) || watched == HW_BREAKPOINT_R,
        .is_store = (source.op & PERF_MEM_OP_STORE) || (source.lock & PERF_MEM_LOCK_LOCKED) ||
                    watched == HW_BREAKPOINT_W,
        .is_contended = (source.snoop & PERF_MEM_SNOOP_HITM) || (source.snoopx & SNOOP_PEER),
        .latency = attr->sample_type & PERF_SAMPLE_WEIGHT
                       ? sample->weight
                       : perflet_weights_unpack(sample->weight).var1_dw,
    };
    const char *name = level_name(source);
    bool is_miss = (source.lvl & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS)) == PERF_MEM_LVL_MISS;
    if (name)
        snprintf(access.level, sizeof access.level, "%s%s%s",
                 source.remote && *name != 'r' ? "remote " : "", name, is_miss ? " miss" : "");
    return access;
}
