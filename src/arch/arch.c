#include "arch/arch.h"

#include "base/abi.h"

#include <elf.h>
#include <fnmatch.h>

static const struct {
    const struct pfl_arch *arch;
    unsigned elf_machine;
    const char *machine; /* a pattern for the `uname -m` of kernels that run it */
} known[] = {
    {&pfl_arch_x86_64, EM_X86_64, "x86_64"}, {&pfl_arch_i386, EM_386, "x86_64"},
    {&pfl_arch_i386, EM_386, "i?86"},        {&pfl_arch_arm64, EM_AARCH64, "aarch64"},
    {&pfl_arch_arm64, EM_AARCH64, "arm64"},  {&pfl_arch_arm, EM_ARM, "aarch64"},
    {&pfl_arch_arm, EM_ARM, "arm*"},         {&pfl_arch_mips64, EM_MIPS, "mips64*"},
    {&pfl_arch_mips32, EM_MIPS, "mips*"},
};

const struct pfl_arch *pfl_arch_of_elf(unsigned machine, unsigned word_size)
{
    for (size_t i = 0; !PFL_BIG_ENDIAN && i < PFL_COUNT(known); i++)
        if (known[i].elf_machine == machine && known[i].arch->word_size == word_size)
            return known[i].arch;
    return NULL;
}

const struct pfl_arch *pfl_arch_of_machine(const char *machine, uint64_t abi)
{
    unsigned word_size = abi == PERF_SAMPLE_REGS_ABI_64   ? 8
                         : abi == PERF_SAMPLE_REGS_ABI_32 ? 4
                                                          : 0;
    for (size_t i = 0; i < PFL_COUNT(known); i++)
        if (known[i].arch->word_size == word_size && fnmatch(known[i].machine, machine, 0) == 0)
            return known[i].arch;
    return NULL;
}

const struct pfl_landmark *pfl_arch_landmark(const struct pfl_arch *arch, struct pfl_code code)
{
    for (const struct pfl_landmark *landmark = arch->landmarks; landmark->kind; landmark++)
        if (code.end - code.at >= (ptrdiff_t)landmark->size &&
            memcmp(code.at, landmark->bytes, landmark->size) == 0)
            return landmark;
    return NULL;
}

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
