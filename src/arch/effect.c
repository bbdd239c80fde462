/* Builds the effects of instructions, for the decoders of all processors. */
#include "arch/arch.h"

struct pfl_effect pfl_effect_assigning(const struct pfl_arch *arch, unsigned to, unsigned from,
                                       int64_t amount)
{
    bool from_stack = from == arch->sp || from == arch->fp;
    if (to == arch->sp && from_stack)
        return (struct pfl_effect){.sp_from_fp = from == arch->fp, .sp_change = amount};
    if (to == arch->fp && from_stack)
        return (struct pfl_effect){.fp_from_sp = from == arch->sp, .fp_change = amount};
    return (struct pfl_effect){.loses_sp = to == arch->sp};
}

void pfl_effect_access(const struct pfl_arch *arch, struct pfl_effect *effect, unsigned number,
                       bool loads, int64_t offset)
{
    struct pfl_access access = {loads ? PFL_LOADED : PFL_SAVED, offset};
    if (number == arch->fp)
        effect->fp = access;
    else if (arch->link && (number == arch->link || (loads && number == arch->pc)))
        effect->link = access;
    effect->loses_sp |= loads && number == arch->sp;
    if (loads && number == arch->pc)
        effect->flow = PFL_RETURNS;
}

void pfl_transfer_add_call(struct pfl_transfer *call, struct pfl_effect effect, unsigned length)
{
    if (effect.flow != PFL_CALLS || effect.length != length)
        return;
    call->indirect |= !effect.is_direct;
    if (effect.is_direct && !call->direct)
        *call = (struct pfl_transfer){true, call->indirect, effect.target};
}
