#include "unwind/fiber.h"

static const uint64_t markers[] = {0, UINT64_C(0xdeaddeaddeaddead), 0xdeaddead, 0xdeadbeef};

static bool is_placeholder(const struct pfl_space *space, uint64_t pc)
{
    for (size_t i = 0; i < PFL_COUNT(markers); i++)
        if (pc == markers[i])
            return true;
    return pfl_space_find(space, pc) != NULL;
}

/* A wrong unwind table leads to such words too, so the prologue must confirm the frame's size. */
bool pfl_fiber_is_entry(const struct pfl_walker *walk, const struct pfl_callee *callee)
{
    const struct pfl_frame *frame = &walk->frame;
    const uint64_t *values = frame->registers.values;
    return !walk->chain->status.inference && !frame->interrupted &&
           is_placeholder(walk->space, values[frame->arch->pc]) &&
           values[frame->arch->sp] - callee->sp == pfl_code_site_frame_size(callee->site);
}
