/* Works out the registers that a sample or an earlier step has left unknown. */
#include "unwind/walker.h"

#include "unwind/prologue.h"

/*
 * Of a blocked thread only sp and pc are known. Its frame pointer leads to just below the first
 * return address, past what the prologue took, whose call can lead to the function.
 */
static void recover_frame_pointer(struct pfl_walker *walk)
{
    struct pfl_frame *frame = &walk->frame;
    const struct pfl_binary *binary = frame->site.binary;
    uint64_t address;
    struct pfl_fde fde;
    if (!pfl_image_address(binary->image, frame->site.offset, &address) ||
        !pfl_frames_find(&binary->frames, address, &fde))
        return;
    uint64_t first = frame->registers.values[frame->arch->sp] +
                     pfl_prologue_depth(binary->image, fde.start, fde.end) +
                     pfl_rule_frameless(frame->arch, 0).cfa_offset;

    uint64_t caller;
    for (uint64_t cfa = first;
         pfl_memory_peek(frame->memory, cfa + (uint64_t)walk->rule.return_offset, &caller);
         cfa += frame->arch->word_size) {
        const struct pfl_mapping *mapping = pfl_space_find(walk->space, caller - 1);
        if (mapping &&
            pfl_calls_check(&walk->unwinder->calls,
                            (struct pfl_code_site){mapping->binary, caller - 1 - mapping->bias},
                            frame->site) >= (cfa == first ? PFL_CALL_POSSIBLE : PFL_CALL_PROVEN)) {
            pfl_registers_set(&frame->registers, frame->arch->fp, cfa - walk->rule.cfa_offset);
            pfl_chain_infer_from(walk->chain, walk->chain->count, PFL_INFERENCE_MACHINE_CODE);
            return;
        }
    }
}

void pfl_walker_mend_registers(struct pfl_walker *walk)
{
    struct pfl_frame *frame = &walk->frame;
    const struct pfl_arch *arch = frame->arch;
    uint64_t fp;
    bool has_fp = pfl_registers_get(&frame->registers, arch->fp, &fp);
    if (!has_fp && walk->rule.kind == PFL_RULE_FROM_FP)
        recover_frame_pointer(walk);
    if (has_fp && frame->has_vague_sp && walk->rule.kind == PFL_RULE_FROM_SP &&
        walk->rule.fp_offset)
        frame->registers.values[arch->sp] =
            fp - (uint64_t)walk->rule.fp_offset - walk->rule.cfa_offset;
    frame->has_vague_sp = false;
}
