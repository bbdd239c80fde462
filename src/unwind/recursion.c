#include "unwind/recursion.h"

enum {
    SMALL_FRAME = 1024, /* bytes */
    READ_AHEAD = 2048,
};

/* How many frames in a row, `size` bytes apart from `cfa` on, return to `pc` by that rule. */
static size_t count_repeats(struct pfl_stack_bytes stack, struct pfl_rule rule, uint64_t pc,
                            uint64_t cfa, uint64_t size, size_t most)
{
    const uint64_t return_at = cfa + (uint64_t)rule.return_offset - stack.start;
    const uint64_t fp_at =
        rule.fp_offset ? cfa + (uint64_t)rule.fp_offset - stack.start : return_at;
    const uint64_t last = PFL_MAX(return_at, fp_at);
    if (last >= stack.size || stack.size - last < sizeof pc)
        return 0;
    most = (size_t)PFL_MIN(most, (stack.size - last - sizeof pc) / size + 1);

    size_t count = 0;
    for (uint64_t at = 0, word; count < most; count++, at += size) {
        __builtin_prefetch(stack.bytes + PFL_MIN(last + at + READ_AHEAD, stack.size));
        memcpy(&word, stack.bytes + return_at + at, sizeof word);
        if (word != pc)
            break;
        memcpy(&word, stack.bytes + fp_at + at, sizeof word);
        if (rule.kind == PFL_RULE_FROM_FP && word + rule.cfa_offset != cfa + at + size)
            break;
    }
    return count;
}

void pfl_walker_add_recursion(struct pfl_walker *walk)
{
    struct pfl_frame *frame = &walk->frame;
    struct pfl_memory *memory = frame->memory;
    struct pfl_chain *chain = walk->chain;
    const struct pfl_arch *arch = frame->arch;
    const struct pfl_rule rule = walk->rule;
    uint64_t *values = frame->registers.values;
    const uint64_t pc = values[arch->pc];
    const uint64_t sp = values[arch->sp];
    bool is_beyond = sp >= memory->copy.start + memory->copy.size;
    if (chain->entries[chain->count - 2] != pc || !pfl_walker_may_hurry(walk) ||
        (is_beyond ? !walk->unwinder->live.edge.entry || walk->by_kernel.nr > 1
                   : chain->status.inference != PFL_INFERENCE_NONE))
        return;

    const uint64_t cfa = (rule.kind == PFL_RULE_FROM_SP ? sp : values[arch->fp]) + rule.cfa_offset;
    const uint64_t size = cfa - sp;
    const struct pfl_stack_bytes stack = is_beyond ? memory->fetched : memory->copy;
    size_t count =
        cfa <= sp || size > SMALL_FRAME || arch->word_size != sizeof pc
            ? 0
            : count_repeats(stack, rule, pc, cfa, size, PFL_CHAIN_LONGEST - 3 - chain->count);
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        chain->entries[chain->count + i] = pc;
    chain->count += count;
    for (size_t i = count - PFL_MIN(count, PFL_GUARDS); i < count; i++)
        pfl_memory_note_return(memory, cfa + i * size + (uint64_t)rule.return_offset, pc);
    values[arch->sp] = sp + count * size;
    if (rule.fp_offset)
        pfl_stack_bytes_read(&stack, values[arch->sp] + (uint64_t)rule.fp_offset, arch->word_size,
                             &values[arch->fp]);
    pfl_frame_keep_compact_registers(frame);
}
