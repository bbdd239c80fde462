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

/* What an event samples, on each type of core. A processor with one type counts as both. */
enum {
    P_LOADS = 1 << 0,
    E_LOADS = 1 << 1,
    P_STORES = 1 << 2,
    E_STORES = 1 << 3,
    LOADS = P_LOADS | E_LOADS,
    STORES = P_STORES | E_STORES,
};

/* A row is taken if this machine knows it, and no earlier one has sampled part of the same. */
static const struct {
    unsigned accesses;
    const char *names;
} access_events[] = {
    /* From Sapphire Rapids and Alder Lake on, a load's source needs a helper event as leader. */
    {P_LOADS, "{cpu_core/mem-loads-aux/,cpu_core/mem-loads,ldlat=30/}:P"},
    {P_LOADS, "cpu_core/mem-loads,ldlat=30/P"},
    {E_LOADS, "cpu_atom/mem-loads,ldlat=30/P"},
    {P_STORES, "cpu_core/mem-stores/P"},
    {E_STORES, "cpu_atom/mem-stores/P"},
    {LOADS, "{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=30/}:P"},
    {LOADS, "cpu/mem-loads,ldlat=30/P"},
    {LOADS, "cpu/mem-loads/"}, /* POWER */
    {STORES, "cpu/mem-stores/P"},
    /* AMD samples any operation, and can leave the kernel out only with that filter. */
    {LOADS | STORES, "ibs_op/swfilt=1/"},
    {LOADS | STORES, "ibs_op//"},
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
    unsigned wanted = !kind ? LOADS | STORES : cli_choice("--mem", kind, kinds) ? STORES : LOADS;
    unsigned taken = 0;
    for (size_t i = 0; i < COUNT(access_events); i++) {
        unsigned accesses = access_events[i].accesses;
        if ((accesses & wanted) && !(accesses & taken) && is_known(access_events[i].names)) {
            event_choice_take(events, 'e', access_events[i].names);
            taken |= accesses;
        }
    }
    if (!taken)
        exit(cli_fail(&(struct perflet_error){
            .message = "--mem needs a PMU that samples loads and stores, and this machine has none",
            .remedy = "page faults and watchpoints have data addresses too: -d -e page-faults"}));
    return PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
}
