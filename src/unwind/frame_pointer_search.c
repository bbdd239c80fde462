#include "unwind/frame_pointer_search.h"

void pfl_frame_pointer_search(struct pfl_walker *walk)
{
    struct pfl_frame *frame = &walk->frame;
    uint64_t size = pfl_code_site_frame_size(frame->site);
    uint64_t first = frame->registers.values[frame->arch->sp] + size;
    if (!size)
        return;

    uint64_t caller;
    for (uint64_t cfa = first;
         pfl_memory_peek(frame->memory, cfa + (uint64_t)walk->rule.return_offset, &caller);
         cfa += frame->arch->word_size) {
        struct pfl_code_site call;
        if (pfl_code_site_at(walk->space, caller - 1, &call) &&
            pfl_calls_check(&walk->unwinder->calls, call, frame->site) >=
                (cfa == first ? PFL_CALL_POSSIBLE : PFL_CALL_PROVEN)) {
            pfl_registers_set(&frame->registers, frame->arch->fp, cfa - walk->rule.cfa_offset);
            pfl_chain_infer_from(walk->chain, walk->chain->count, PFL_INFERENCE_MACHINE_CODE);
            return;
        }
    }
}
