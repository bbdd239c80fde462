#include "unwind/throw.h"

enum {
    MOST_INSTRUCTIONS = 64,
    CALLS_AFTER_OVERWRITING = 1, /* of a hook for debuggers */
};

/* It has, if the code runs straight on to __builtin_eh_return, which replaces the stack pointer. */
bool pfl_throw_is_landing(const struct pfl_image *image, const struct pfl_row *row,
                          uint64_t address)
{
    /* 32-bit ARM lands exceptions in another way, and pushes r0 only to make room. */
    if (!row->has_saved_result || image->arch == &pfl_arch_arm)
        return false;
    unsigned calls = 0;
    for (int i = 0; i < MOST_INSTRUCTIONS && calls <= CALLS_AFTER_OVERWRITING; i++) {
        struct pfl_effect effect = image->arch->effect_at(pfl_image_code(image, address));
        if (effect.loses_sp || effect.flow == PFL_JUMPS_AWAY)
            return true;
        if (effect.flow == PFL_RETURNS || effect.flow == PFL_STOPS)
            return i == 0;
        calls += effect.flow == PFL_CALLS;
        address = effect.flow == PFL_JUMPS ? effect.target : address + effect.length;
    }
    return false;
}
