#include "query/branches.h"

#include "base/error.h"

#include <perflet/fields.h>

bool pfl_event_has_branches(const struct perflet_event *event)
{
    return (event->attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
           !(event->attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static void count(struct pfl_branch_sum *sum, const struct perflet_branch *branch)
{
    sum->count++;
    sum->judged += branch->mispred || branch->predicted;
    sum->mispredicted += branch->mispred;
    sum->timed += branch->cycles != 0;
    sum->cycles += branch->cycles;
}

static int add_branch(struct pfl_branch_sums *sums, struct pfl_sample_walk *walk,
                      struct perflet_branch branch)
{
    if (!branch.from && !branch.to) /* a register that the processor had not filled yet */
        return 0;
    const struct perflet_place *from = pfl_sample_walk_place(walk, branch.from);
    const struct perflet_place *to = pfl_sample_walk_place(walk, branch.to);
    if (!from || !to)
        return -ENOMEM;
    if (!pfl_sample_walk_accepts(walk, from))
        return 0;

    uint64_t key = (uint64_t)from->index << 32 | to->index;
    size_t number = (size_t)pfl_map_get(&sums->by_places, key);
    if (!number) {
        number = sums->list.count + 1;
        if (!pfl_vector_push(&sums->list, (struct pfl_branch_sum){.from = from, .to = to}) ||
            !pfl_map_set(&sums->by_places, key, number))
            return -ENOMEM;
    }
    count(&sums->list.items[number - 1], &branch);
    count(&sums->all, &branch);
    return 0;
}

int pfl_branch_sums_read(struct pfl_branch_sums *sums, struct pfl_sample_walk *walk)
{
    if (!pfl_sample_walk_narrow(walk, pfl_event_has_branches))
        return pfl_fail(walk->error, ENODATA, "%s has no branch records%s%s", walk->reader->name,
                        walk->options.event ? " of " : "", walk->options.event ?: "");

    const struct perflet_named_sample *sample;
    int result;
    while ((result = pfl_sample_walk_next(walk, &sample)) > 0) {
        if (sample->record->type != PERF_RECORD_SAMPLE)
            continue;
        const struct perflet_branch_stack *stack = &sample->record->sample.branch_stack;
        uint64_t before = sums->all.count;
        for (size_t i = 0; i < stack->nr; i++)
            if (add_branch(sums, walk, perflet_branch_unpack(stack, i)) < 0)
                return -ENOMEM;
        sums->samples += sums->all.count > before;
    }
    return result;
}

void pfl_branch_sums_free(struct pfl_branch_sums *sums)
{
    pfl_vector_free(&sums->list);
    pfl_map_free(&sums->by_places);
}
