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
