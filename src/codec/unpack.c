#include <perflet/fields.h>

#include "base/abi.h"

static uint16_t bits(uint64_t word, unsigned shift, unsigned width)
{
    return (uint16_t)(word >> shift & ((1U << width) - 1));
}

/* The kernel declares this one and the weights in both orders, so their bits lie alike everywhere.
 */
struct perflet_data_source perflet_data_source_unpack(uint64_t word)
{
    return (struct perflet_data_source){
        .op = bits(word, 0, 5),
        .lvl = bits(word, 5, 14),
        .snoop = bits(word, 19, 5),
        .lock = bits(word, 24, 2),
        .dtlb = bits(word, 26, 7),
        .lvl_num = bits(word, 33, 4),
        .remote = bits(word, 37, 1),
        .snoopx = bits(word, 38, 2),
        .blk = bits(word, 40, 3),
        .hops = bits(word, 43, 3),
        .region = bits(word, 46, 5),
    };
}

struct perflet_weights perflet_weights_unpack(uint64_t word)
{
    return (struct perflet_weights){(uint32_t)word, bits(word, 32, 16), bits(word, 48, 16)};
}

static uint16_t bit_field(uint64_t word, unsigned bits_before, unsigned width)
{
    return bits(word, pfl_bit_field_shift(64, bits_before, width), width);
}

struct perflet_branch perflet_branch_unpack(const struct perflet_branch_stack *stack, size_t index)
{
    uint64_t words[3];
    memcpy(words, &stack->entries[index], sizeof words);
    return (struct perflet_branch){
        .from = words[0],
        .to = words[1],
        .counters = stack->counters ? stack->counters[index] : 0,
        .mispred = bit_field(words[2], 0, 1),
        .predicted = bit_field(words[2], 1, 1),
        .in_tx = bit_field(words[2], 2, 1),
        .abort = bit_field(words[2], 3, 1),
        .cycles = bit_field(words[2], 4, 16),
        .type = bit_field(words[2], 20, 4),
        .spec = bit_field(words[2], 24, 2),
        .new_type = bit_field(words[2], 26, 4),
        .priv = bit_field(words[2], 30, 3),
    };
}
