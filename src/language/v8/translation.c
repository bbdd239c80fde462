#include "language/v8/translation.h"

enum {
    INTERPRETED_OPCODES = 2, /* the first ones begin a frame of the interpreter, */
    JAVASCRIPT_OPCODES = 4,  /* and the next ones that of a builtin with a closure */
    MOST_OPERATIONS = 4096,
};

struct translation_operation {
    size_t opcode;
    uint64_t operands[3]; /* the first ones */
};

/*
 * To save space, a translation may name an earlier one as its basis, and say that its next so many
 * operations are those at the same place there. That is the last opcode, and all beyond it.
 */
struct translation_reader {
    struct pfl_cursor own, basis;
    const char *operands;
    size_t opcode_count;
    uint64_t repeats;
};

static struct translation_operation take_operation(const struct translation_reader *reader,
                                                   struct pfl_cursor *from)
{
    struct translation_operation operation = {.opcode = pfl_cursor_u8(from)};
    size_t count = operation.opcode < reader->opcode_count
                       ? (size_t)reader->operands[operation.opcode] - '0'
                       : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t operand = pfl_cursor_uleb(from);
        if (i < PFL_COUNT(operation.operands))
            operation.operands[i] = operand;
    }
    return operation;
}

static struct translation_operation next_operation(struct translation_reader *reader)
{
    struct translation_operation repeated = take_operation(reader, &reader->basis);
    if (!reader->repeats) {
        struct translation_operation own = take_operation(reader, &reader->own);
        if (own.opcode < reader->opcode_count - 1)
            return own;
        reader->repeats =
            own.opcode < reader->opcode_count ? own.operands[0] : own.opcode - reader->opcode_count;
    }
    reader->repeats--;
    if (reader->basis.failed)
        pfl_cursor_fail(&reader->own);
    return repeated;
}

/* The lowest bit is the sign. */
static int32_t signed_operand(uint64_t operand)
{
    int32_t magnitude = (int32_t)(operand >> 1 & INT32_MAX);
    return operand & 1 ? -magnitude : magnitude;
}

size_t
pfl_v8_translation_read(struct pfl_cursor all, uint64_t offset, const char *operands,
                        struct pfl_v8_translated_frame frames[static PFL_V8_DEEPEST_INLINING])
{
    struct translation_reader reader = {pfl_cursor_from(all, offset), pfl_cursor_over(NULL, 0),
                                        operands, strlen(operands), 0};
    /* It begins with the distance to its basis, and counts of all frames and of JavaScript's. */
    struct translation_operation begin = take_operation(&reader, &reader.own);
    if (begin.operands[0])
        reader.basis = pfl_cursor_from(all, offset - begin.operands[0]);
    take_operation(&reader, &reader.basis);

    size_t count = 0;
    int32_t left = signed_operand(begin.operands[2]);
    for (int i = 0; left > 0 && i < MOST_OPERATIONS && count < PFL_V8_DEEPEST_INLINING; i++) {
        struct translation_operation operation = next_operation(&reader);
        if (reader.own.failed)
            break;
        left -= operation.opcode < JAVASCRIPT_OPCODES;
        if (operation.opcode < INTERPRETED_OPCODES)
            frames[count++] =
                (struct pfl_v8_translated_frame){signed_operand(operation.operands[0]),
                                                 (uint32_t)signed_operand(operation.operands[1])};
    }
    return left ? 0 : count;
}
