#include "derived/wait_stack.h"

struct pfl_wait_stack *pfl_wait_stack_create(const struct pfl_sample *sample)
{
    size_t count = (size_t)sample->chain.nr;
    struct pfl_wait_stack *stack = malloc(sizeof *stack + count * sizeof *stack->entries);
    if (!stack)
        return NULL;
    *stack = (struct pfl_wait_stack){.pid = sample->record->pid,
                                     .tid = sample->record->tid,
                                     .space = sample->space,
                                     .status = sample->status,
                                     .count = count};
    if (count)
        memcpy(stack->entries, sample->chain.ips, count * sizeof *stack->entries);

    size_t user = 0;
    while (user < count && stack->entries[user] != (uint64_t)PERF_CONTEXT_USER)
        user++;
    if (user < count)
        stack->place = pfl_hash_bytes(stack->entries + user, (count - user) * 8);
    stack->hash = pfl_hash(stack->place + pfl_status_pack(stack->status)) +
                  pfl_hash_bytes(stack->entries, user * 8) + stack->status.wait_kind;
    return stack;
}

void pfl_wait_stack_hold(struct pfl_wait_stack **holder, struct pfl_wait_stack *stack)
{
    if (stack)
        stack->holders++;
    if (*holder && --(*holder)->holders == 0)
        free(*holder);
    *holder = stack;
}
