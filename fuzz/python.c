/* A version of Python, and then changes to a process's heap, and samples of it. */
#include "fuzz.h"

#include "../tests/support/python_process.h"

enum {
    FUNCTIONS = 4,
    MOST_STEPS = 256,
};

static uint64_t any_address(struct pfl_cursor *input)
{
    return HEAP + pfl_cursor_u16(input) % (HEAP_SIZE - 8);
}

static void take_step(struct python_process *fake, const uint64_t *codes, struct pfl_cursor *input)
{
    uint8_t kind = pfl_cursor_u8(input);
    uint64_t code = codes[kind / 8 % FUNCTIONS];
    size_t depth = kind / 32;
    uint64_t address = any_address(input);
    uint64_t other = any_address(input);
    const struct pfl_chain *chain = NULL;
    switch (kind % 8) {
    case 0:
        put_number(fake, address, pfl_cursor_u64(input), 8);
        break;
    case 1:
        put_number(fake, address, other, 1);
        break;
    case 2:
        put_number(fake, address & ~UINT64_C(7), other & ~UINT64_C(7), 8);
        break;
    case 3:
    case 4:
        put_frame(fake, depth, code, address % BYTECODE_SIZE);
        break;
    case 5:
        chain = sample_python(fake, depth, address, other);
        break;
    default:
        chain = sample_python(fake, other % 2, frame_at(fake, depth),
                              code + fake->layout->code.size + address % BYTECODE_SIZE);
    }
    require(!chain || (chain->count >= 2 && chain->count <= PFL_CHAIN_LONGEST));
    require(!chain || chain->status.truncation || chain->entries[chain->count - 1] == 0x2000);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pfl_cursor input = pfl_cursor_over(bytes, size);
    uint8_t version = pfl_cursor_u8(&input);
    const struct pfl_python_layout *layout = pfl_python_layout_find(version % 16, version & 16);
    struct python_process *fake = layout ? create_python(layout) : NULL;
    if (!fake)
        return 0;
    const uint64_t codes[FUNCTIONS] = {
        put_code(fake, layout->minor <= 10 ? "_bootstrap" : "Thread._bootstrap"),
        put_code(fake, "_name"), put_code(fake, "<lambda>"), put_code(fake, "f")};
    for (size_t depth = 0; depth < FUNCTIONS; depth++)
        put_frame(fake, depth, codes[depth], 4);
    for (int steps = 0; steps < MOST_STEPS && pfl_cursor_left(&input); steps++)
        take_step(fake, codes, &input);
    destroy_python(fake);
    return 0;
}
