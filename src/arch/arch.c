#include "arch/arch.h"

#include <elf.h>
#include <linux/perf_event.h>

static const struct {
    const struct pfl_arch *arch;
    unsigned elf_machine;
    const char *machine;
    uint64_t abi;
} known[] = {
    {&pfl_arch_x86_64, EM_X86_64, "x86_64", PERF_SAMPLE_REGS_ABI_64},
};

const struct pfl_arch *pfl_arch_of_elf(unsigned machine, unsigned word_size)
{
    for (size_t i = 0; i < PFL_COUNT(known); i++)
        if (known[i].elf_machine == machine && known[i].arch->word_size == word_size)
            return known[i].arch;
    return NULL;
}

const struct pfl_arch *pfl_arch_of_machine(const char *machine, uint64_t abi)
{
    for (size_t i = 0; i < PFL_COUNT(known); i++)
        if (known[i].abi == abi && strcmp(known[i].machine, machine) == 0)
            return known[i].arch;
    return NULL;
}
