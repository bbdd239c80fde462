/* An ELF file: its unwind tables and machine code, with a stack that its last bytes describe. */
#include "binary.h"

#include "unwind/unwinder.h"

enum {
    CODE = 0x100000,
    STACK = 0x7000000,
    STACK_WORDS = 64,
    WALK_EVERY = 23, /* following code that has no table is slow */
};

/* Each byte becomes an address in the code or in the stack. */
static uint64_t word_of(const struct fuzzed_binary *fuzzed, uint8_t byte)
{
    return byte & 1 ? STACK + byte * 2U - 2 : CODE + fuzzed->offsets[byte / 2 % fuzzed->count];
}

static void walk(struct pfl_unwinder *unwinder, const struct fuzzed_binary *fuzzed,
                 struct pfl_space *space, uint64_t pc, const uint8_t *recipe)
{
    static const struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_STACK_USER};
    const struct pfl_arch *arch = fuzzed->binary->image->arch;
    uint8_t *stack = malloc((size_t)STACK_WORDS * arch->word_size);
    require(stack);
    for (size_t i = 0; i < STACK_WORDS; i++)
        memcpy(stack + i * arch->word_size, &(uint64_t){word_of(fuzzed, recipe[i])},
               arch->word_size);

    uint64_t values[64];
    size_t count = 0;
    for (uint64_t mask = arch->sample_registers; mask; mask &= mask - 1, count++) {
        int bit = __builtin_ctzll(mask);
        unsigned number = (unsigned)(arch->dwarf_number ? arch->dwarf_number[bit] : bit);
        values[count] = number == arch->pc   ? pc
                        : number == arch->sp ? STACK
                                             : word_of(fuzzed, recipe[count]);
    }
    struct perflet_record record = {.type = PERF_RECORD_SAMPLE, .misc = PERF_RECORD_MISC_USER};
    record.sample.ip = pc;
    record.sample.regs_user =
        (struct perflet_registers){PERF_SAMPLE_REGS_ABI_64, arch->sample_registers, values};
    record.sample.stack_user =
        (struct perflet_bytes){stack, (uint64_t)STACK_WORDS * arch->word_size};
    unwinder->by_abi[PERF_SAMPLE_REGS_ABI_64] = arch;
    const struct pfl_chain *chain = pfl_unwind(unwinder, &attr, &record, space);
    require(chain->count && chain->count <= PFL_CHAIN_LONGEST);
    free(stack);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct fuzzed_binary fuzzed;
    if (open_binary(&fuzzed, bytes, size) && fuzzed.binary->image->arch &&
        size >= STACK_WORDS + MOST_OFFSETS) {
        struct pfl_unwinder *unwinder = pfl_unwinder_create("", false);
        struct pfl_space *space = pfl_space_create(NULL);
        struct perflet_mmap mapping = {.addr = CODE, .len = size, .filename = "/fuzzed"};
        require(unwinder && space && pfl_space_map(space, &mapping, fuzzed.binary) == 0);
        for (size_t i = 0; i < fuzzed.count; i++) {
            pfl_rules_of_tables(fuzzed.binary, fuzzed.offsets[i], i & 1);
            if (i % WALK_EVERY == bytes[size - 1] % WALK_EVERY)
                walk(unwinder, &fuzzed, space, CODE + fuzzed.offsets[i],
                     bytes + size - STACK_WORDS - i);
        }
        pfl_space_release(space);
        pfl_unwinder_destroy(unwinder);
    }
    pfl_binaries_free(&fuzzed.binaries);
    return 0;
}
