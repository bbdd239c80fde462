#include "query/code_counts.h"

#include "base/error.h"
#include "base/text.h"
#include "derived/derived.h"
#include "query/branches.h"

#include <perflet/fields.h>

enum {
    KINDS_OF_BRANCHES = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
                        PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND |
                        PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL |
                        PERF_SAMPLE_BRANCH_ABORT_TX,
};

/* Code runs straight on between two records only if no kind of branch is left out. */
static bool has_all_branches(const struct perflet_event *event)
{
    uint64_t kinds = event->attr->branch_sample_type;
    return pfl_event_has_branches(event) &&
           ((kinds & PERF_SAMPLE_BRANCH_ANY) || !(kinds & KINDS_OF_BRANCHES));
}

static bool is_sampled(const struct perflet_event *event)
{
    return !pfl_derived_event_find(event);
}

static bool add_pair(struct pfl_counted_pairs *pairs, uint64_t from, uint64_t to)
{
    uint64_t hash = pfl_hash(pfl_hash(from) + to);
    size_t number = (size_t)pfl_map_get(&pairs->by_hash, hash);
    if (number)
        return ++pairs->list.items[number - 1].count;
    return pfl_vector_push(&pairs->list, (struct pfl_counted_pair){from, to, 1}) &&
           pfl_map_set(&pairs->by_hash, hash, pairs->list.count);
}

/* NULL without memory. */
static struct pfl_binary_counts *counts_of(struct pfl_code_counts *counts,
                                           struct pfl_binary *binary)
{
    size_t number = (size_t)pfl_map_get(&counts->by_binary, binary->number);
    if (number)
        return &counts->binaries.items[number - 1];
    return pfl_vector_push(&counts->binaries, (struct pfl_binary_counts){.binary = binary}) &&
                   pfl_map_set(&counts->by_binary, binary->number, counts->binaries.count)
               ? &counts->binaries.items[counts->binaries.count - 1]
               : NULL;
}

/* Counts a jump to `to`, and the run from there to `last`. Each of the others may be 0 for none. */
static bool add_run(struct pfl_code_counts *counts, const struct pfl_sample_walk *walk,
                    uint64_t from, uint64_t to, uint64_t last)
{
    const struct pfl_mapping *mapping = pfl_space_find(walk->samples->named.taken.space, to);
    if (!mapping) {
        counts->runs += last && to && !(to >> 63) && !walk->binaries.count;
        return true;
    }
    struct pfl_binary *binary = mapping->binary;
    if (!pfl_word_list_has(&walk->binaries, binary->path, pfl_text_base_name(binary->path)))
        return true;
    struct pfl_binary_counts *own = counts_of(counts, binary);
    bool has_run = last >= to && last < mapping->end;
    bool is_from_here = from >= mapping->start && from < mapping->end;
    counts->runs += has_run;
    return own && (!has_run || add_pair(&own->runs, to - mapping->bias, last - mapping->bias)) &&
           (!from || add_pair(&own->jumps, is_from_here ? from - mapping->bias : UINT64_MAX,
                              to - mapping->bias));
}

/* The latest branch comes first. */
static bool add_branches(struct pfl_code_counts *counts, const struct pfl_sample_walk *walk,
                         const struct perflet_branch_stack *stack)
{
    uint64_t next_from = 0;
    for (size_t i = 0; i < stack->nr; i++) {
        struct perflet_branch branch = perflet_branch_unpack(stack, i);
        if (!add_run(counts, walk, branch.from, branch.to, next_from))
            return false;
        next_from = branch.from;
    }
    return true;
}

/* On a hybrid processor, the upper half of `config` tells only the type of core. */
static bool count_the_same(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->type == b->type && (uint32_t)a->config == (uint32_t)b->config;
}

int pfl_code_counts_read(struct pfl_code_counts *counts, struct pfl_sample_walk *walk)
{
    if (walk->symbols.count)
        return pfl_fail(walk->error, EINVAL, "a compiler's profile is of whole binaries");
    counts->is_by_branches = pfl_sample_walk_narrow(walk, has_all_branches);
    if (!counts->is_by_branches && pfl_sample_walk_narrow(walk, pfl_event_has_branches))
        pfl_notices_add(&walk->notices, "using the samples' own addresses: the branch records "
                                        "leave out some kinds of branches");
    pfl_sample_walk_narrow(walk, is_sampled);

    const struct perflet_event *first = NULL;
    const struct perflet_named_sample *sample;
    int result;
    while ((result = pfl_sample_walk_next(walk, &sample)) > 0) {
        const struct perflet_record *record = sample->record;
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        const struct perflet_event *event = &walk->reader->events.items[record->event];
        first = first ?: event;
        if (!count_the_same(first->attr, event->attr))
            pfl_notices_add(&walk->notices, "using the samples of %s, and not those of %s",
                            first->name, event->name);
        else if (counts->is_by_branches
                     ? !add_branches(counts, walk, &record->sample.branch_stack)
                     : !add_run(counts, walk, 0, record->sample.ip, record->sample.ip))
            return -ENOMEM;
    }
    return result;
}

void pfl_code_counts_free(struct pfl_code_counts *counts)
{
    pfl_vector_each (each, &counts->binaries) {
        pfl_vector_free(&each->runs.list);
        pfl_map_free(&each->runs.by_hash);
        pfl_vector_free(&each->jumps.list);
        pfl_map_free(&each->jumps.by_hash);
    }
    pfl_vector_free(&counts->binaries);
    pfl_map_free(&counts->by_binary);
}
