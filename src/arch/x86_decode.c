#include "arch/x86_decode.h"

/*
 * What follows each opcode, sixteen to a row.
 *
 *   .  nothing               m  ModRM              p  the opcode is a prefix
 *   1  one byte              b  ModRM, one byte    x  invalid
 *   2  two bytes             d  ModRM, then as z   v  as z, or eight with REX.W
 *   3  three bytes           t  as b for test      a  an address
 *   4  four bytes            T  as d for test      e  an escape to another table
 *   z  four, or two after 66
 */
static const char plain_forms[] = "mmmm1zxxmmmm1zxe"
                                  "mmmm1zxxmmmm1zxx"
                                  "mmmm1zpxmmmm1zpx"
                                  "mmmm1zpxmmmm1zpx"
                                  "pppppppppppppppp"
                                  "................"
                                  "xxemppppzd1b...."
                                  "1111111111111111"
                                  "bdxbmmmmmmmmmmmm"
                                  "..........x....."
                                  "aaaa....1z......"
                                  "11111111vvvvvvvv"
                                  "bb2.eebd3.2..1x."
                                  "mmmmxxx.mmmmmmmm"
                                  "1111111144x1...."
                                  "p.pp..tT......mm";

/* In 32-bit mode there is no REX, and some instructions are left that 64-bit mode dropped. */
static char form_of(unsigned opcode, bool is_64_bit, const struct pfl_cursor *rest)
{
    char form = plain_forms[opcode];
    if (is_64_bit)
        return form;
    if (opcode >> 4 == 4 || (form == 'x' && (opcode < 0x62 || opcode == 0xce)))
        return '.';
    bool is_vector = pfl_cursor_left(rest) && *rest->at >= 0xc0;
    if (form == 'e' && opcode != 0x0f && !is_vector)
        return 'm';
    return form;
}

static const char escaped_forms[] = "mmmmx.....x.xm.b"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmxxxxmmmmmmmm"
                                    "......x.exexxxxx"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "bbbbmmm.mmxxmmmm"
                                    "4444444444444444"
                                    "mmmmmmmmmmmmmmmm"
                                    "...mbmmm...mbmmm"
                                    "mmmmmmmmmmbmmmmm"
                                    "mmbmbbbm........"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm";

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    LONGEST = 15,
};

static int64_t read_signed(struct pfl_cursor *code, unsigned size)
{
    const uint8_t *bytes = pfl_cursor_take(code, size);
    uint64_t value = bytes && size && bytes[size - 1] >= 0x80 ? UINT64_MAX : 0;
    while (bytes && size)
        value = value << 8 | bytes[--size];
    return (int64_t)value;
}

/* Reads the rest of an opcode that began with 0f, or with a VEX or EVEX prefix. */
static char read_escape(struct pfl_cursor *code, unsigned *opcode)
{
    unsigned first = *opcode;
    uint8_t next = pfl_cursor_u8(code);
    *opcode = first == 0x0f ? PFL_X86_ESCAPED + next : PFL_X86_VECTOR;
    if (first == 0x0f && escaped_forms[next] != 'e')
        return escaped_forms[next];

    unsigned map = first == 0x0f ? (next == 0x38 ? 2 : 3) : first == 0xc5 ? 1 : next & 7U;
    pfl_cursor_take(code, first == 0x62 ? 2 : first == 0xc4);
    uint8_t last = pfl_cursor_u8(code);
    *opcode = PFL_X86_VECTOR;
    if (map == 1 && last == 0x77)
        return '.';
    return map == 3 || (map == 1 && escaped_forms[last] == 'b') ? 'b' : 'm';
}

static void read_modrm(struct pfl_cursor *code, unsigned rex, struct pfl_x86_instruction *out)
{
    uint8_t modrm = pfl_cursor_u8(code);
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    bool indexed = false;
    out->reg = (modrm >> 3 & 7U) | (rex & REX_R ? 8 : 0);
    out->in_memory = mode != 3;
    if (out->in_memory && base == 4) {
        uint8_t sib = pfl_cursor_u8(code);
        indexed = (sib >> 3 & 7) != 4 || (rex & REX_X);
        base = sib & 7;
    }
    bool baseless = mode == 0 && base == 5;
    out->rm = indexed || baseless ? PFL_X86_NO_BASE : base | (rex & REX_B ? 8 : 0);
    out->displacement = read_signed(code, mode == 2 || baseless ? 4 : mode == 1);
}

static unsigned immediate_size(char form, const struct pfl_x86_instruction *instruction,
                               bool short_operand, unsigned address_size)
{
    unsigned usual = short_operand && !instruction->wide ? 2 : 4;
    if ((form == 't' || form == 'T') && instruction->reg % 8 >= 2)
        return 0;
    if (form >= '1' && form <= '4')
        return (unsigned)(form - '0');
    if (form == 'a')
        return address_size;
    if (form == 'v' && instruction->wide)
        return 8;
    return strchr("zdTv", form) ? usual : strchr("bt", form) != NULL;
}

bool pfl_x86_decode(struct pfl_cursor code, bool is_64_bit, struct pfl_x86_instruction *out)
{
    code = pfl_cursor_over(code.at, PFL_MIN(pfl_cursor_left(&code), LONGEST));
    const uint8_t *start = code.at;
    bool short_operand = false;
    bool short_address = false;
    unsigned rex = 0;
    unsigned opcode;
    char form;
    for (;;) {
        opcode = pfl_cursor_u8(&code);
        form = form_of(opcode, is_64_bit, &code);
        if (form != 'p')
            break;
        short_operand |= opcode == 0x66;
        short_address |= opcode == 0x67;
        rex = opcode >> 4 == 4 ? opcode : 0;
    }

    if (form == 'e')
        form = read_escape(&code, &opcode);
    *out = (struct pfl_x86_instruction){
        .opcode = opcode, .wide = rex & REX_W, .rm = (opcode & 7) | (rex & REX_B ? 8 : 0)};
    if (strchr("mbdtT", form))
        read_modrm(&code, rex, out);
    out->immediate = read_signed(
        &code, immediate_size(form, out, short_operand, (is_64_bit ? 8U : 4U) >> short_address));
    out->length = (unsigned)(code.at - start);
    return form != 'x' && !code.failed;
}
