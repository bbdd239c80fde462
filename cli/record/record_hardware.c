#include "record/record_hardware.h"

#include "common/cli.h"

#include <stdlib.h>
#include <string.h>

enum {
    KINDS = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
            PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_COND |
            PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL,
};

uint64_t record_parse_branches(char *list)
{
    /* By the number of their bit. */
    static const char *const filters[] = {
        "u",        "k",         "hv",        "any",      "any_call", "any_ret", "ind_call",
        "abort_tx", "in_tx",     "no_tx",     "cond",     "stack",    "ind_jmp", "call",
        "no_flags", "no_cycles", "save_type", "hw_index", "priv",     "counter", NULL};
    uint64_t bits = 0;
    for (const char *word; (word = strsep(&list, ","));)
        bits |= UINT64_C(1) << cli_choice("-j", word, filters);
    return bits & KINDS ? bits : bits | PERF_SAMPLE_BRANCH_ANY;
}

enum access_kind {
    LOADS,
    STORES,
    BOTH,
};

/* For each kind and PMU, the first row that this machine knows is taken. */
static const struct access_event {
    enum access_kind kind;
    const char *pmu, *names;
} access_events[] = {
    /* From Sapphire Rapids and Alder Lake on, a load's source needs a helper event as leader. */
    {LOADS, "cpu", "{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=30/}:P"},
    {LOADS, "cpu", "cpu/mem-loads,ldlat=30/P"},
    {LOADS, "cpu", "cpu/mem-loads/"}, /* POWER */
    {LOADS, "cpu_core", "{cpu_core/mem-loads-aux/,cpu_core/mem-loads,ldlat=30/}:P"},
    {LOADS, "cpu_core", "cpu_core/mem-loads,ldlat=30/P"},
    {LOADS, "cpu_atom", "cpu_atom/mem-loads,ldlat=30/P"},
    {STORES, "cpu", "cpu/mem-stores/P"},
    {STORES, "cpu_core", "cpu_core/mem-stores/P"},
    {STORES, "cpu_atom", "cpu_atom/mem-stores/P"},
    /* AMD samples any operation. Only with the filter of Linux 6.14 may a user leave the kernel
       out. */
    {BOTH, "ibs_op", "ibs_op/swfilt=1/"},
    {BOTH, "ibs_op", "ibs_op//"},
};

static bool is_known(const char *names)
{
    struct perflet_events *events = NULL;
    int result = perflet_events_parse(names, NULL, &events, NULL);
    perflet_events_close(events);
    return result == 0;
}

uint64_t record_choose_accesses(const char *kind, struct event_choice *events)
{
    static const char *const kinds[] = {"loads", "stores", NULL};
    enum access_kind wanted = kind ? (enum access_kind)cli_choice("--mem", kind, kinds) : BOTH;
    const struct access_event *taken = NULL;
    for (const struct access_event *row = access_events; row < access_events + COUNT(access_events);
         row++) {
        bool is_wanted = wanted == BOTH || row->kind == BOTH || row->kind == wanted;
        bool is_covered = taken && taken->kind == row->kind && strcmp(taken->pmu, row->pmu) == 0;
        if (is_wanted && !is_covered && is_known(row->names)) {
            event_choice_take(events, 'e', row->names);
            taken = row;
        }
    }
    if (!taken)
        exit(cli_fail(&(struct perflet_error){
            .message = "--mem needs a PMU that samples loads and stores, and this machine has none",
            .remedy = "page faults and watchpoints have data addresses too: -d -e page-faults"}));
    return PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
}
