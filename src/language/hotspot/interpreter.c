#include "language/hotspot/interpreter.h"

#include "arch/x86_decode.h"
#include "base/text.h"

enum {
    MOST_CODELETS = 1024,
    NO_REGISTER = PFL_REGISTERS,
};

/* By the start of their descriptions. The first that fits counts. */
static const struct {
    const char *description;
    enum pfl_hotspot_codelet_kind kind;
} kinds[] = {
    {"method entry point (kind = zerolocals", PFL_CODELET_ENTRY},
    {"method entry point (kind = native", PFL_CODELET_ENTRY},
    {"method entry point", PFL_CODELET_INTRINSIC},
    {"deoptimization entry points", PFL_CODELET_RESUME},
};

struct pfl_hotspot_convention pfl_hotspot_convention_of(const struct pfl_hotspot *vm)
{
    static const struct pfl_hotspot_convention x86_64 = {
        .method = 3, .bytecode = 13, .sender = 13, .bytecode_slot = -64, .code_alignment = 32};
    struct pfl_hotspot_convention arm64 = {.method = 12,
                                           .bytecode = 22,
                                           .sender = vm->version < 20 ? 13 : 19,
                                           .moved_return = 30,
                                           .bytecode_slot = -72,
                                           .code_alignment = 64};
    return vm->arch == &pfl_arch_x86_64 ? x86_64 : arm64;
}

static enum pfl_hotspot_codelet_kind kind_of(const struct pfl_hotspot *vm, uint64_t description)
{
    char text[64];
    pfl_hotspot_read_text(vm->process, description, text, sizeof text);
    for (size_t i = 0; i < PFL_COUNT(kinds); i++)
        if (pfl_text_starts_with(text, kinds[i].description))
            return kinds[i].kind;
    return PFL_CODELET_IN_FRAME;
}

/* They follow each other in the blob, each with a header. */
static void read_codelets(struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob)
{
    const struct pfl_hotspot_layout *layout = &vm->layout;
    uint64_t queue = pfl_hotspot_read_field(vm->process, 0, layout->statics.interpreter);
    uint64_t at = pfl_hotspot_read_field(vm->process, queue, layout->codelets.buffer);
    uint64_t end = at + pfl_hotspot_read_field(vm->process, queue, layout->codelets.end);
    while (at < end && vm->codelets.count < MOST_CODELETS) {
        struct pfl_cursor header = pfl_cursor_from(blob->bytes, at - blob->address);
        uint64_t size = pfl_hotspot_field(header, layout->codelets.size);
        struct pfl_hotspot_codelet codelet = {
            pfl_align(at + layout->codelets.type_size.value,
                      pfl_hotspot_convention_of(vm).code_alignment),
            kind_of(vm, pfl_hotspot_field(header, layout->codelets.description))};
        if (!size || size > end - at || !pfl_vector_push(&vm->codelets, codelet))
            break;
        at += size;
    }
}

static unsigned x86_register(unsigned encoded)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return encoded < PFL_COUNT(numbers) ? numbers[encoded] : encoded;
}

/* "mov REG, [rbp-8]; leave" releases a frame. The return address moves by pop and push. */
static void follow_x86(struct pfl_hotspot_phase *phase, struct pfl_code code,
                       const struct pfl_effect *effect)
{
    struct pfl_x86_instruction in;
    if (!pfl_x86_decode(pfl_cursor_over(code.at, (size_t)(code.end - code.at)), true, &in))
        return;
    if (phase->state == PFL_FRAME_WHOLE) {
        if (in.opcode == 0x8b && in.in_memory && x86_register(in.rm) == pfl_arch_x86_64.fp &&
            in.displacement == PFL_HOTSPOT_SENDER_SLOT)
            phase->sender = x86_register(in.reg);
        if (in.opcode == 0xc9 && phase->sender != NO_REGISTER)
            *phase = (struct pfl_hotspot_phase){phase->codelet, PFL_FRAME_RELEASED, phase->sender,
                                                .is_return_on_stack = true};
    } else if (in.opcode >> 3 == 0x58 >> 3 && phase->is_return_on_stack && !phase->return_offset) {
        phase->is_return_on_stack = false;
        phase->return_register = x86_register(in.rm);
    } else if (in.opcode >> 3 == 0x50 >> 3 && !phase->is_return_on_stack &&
               x86_register(in.rm) == phase->return_register) {
        phase->is_return_on_stack = true;
    } else if (phase->is_return_on_stack) {
        phase->return_offset -= effect->sp_change;
    }
}

/* "ldur REG, [x29, #-8]; mov sp, x29; ldp x29, x30, [sp], #16" releases a frame. */
static void follow_arm64(struct pfl_hotspot_phase *phase, struct pfl_code code,
                         const struct pfl_effect *effect)
{
    uint32_t word;
    pfl_code_number(code, 4, &word);
    if (phase->state == PFL_FRAME_WHOLE) {
        if ((word & ~31U) == 0xf85f83a0)
            phase->sender = word & 31;
        if (word == 0x910003bf && phase->sender != NO_REGISTER)
            *phase = (struct pfl_hotspot_phase){phase->codelet,
                                                PFL_FRAME_RELEASED,
                                                phase->sender,
                                                true,
                                                true,
                                                pfl_arch_arm64.link,
                                                8};
    } else if (effect->link.kind == PFL_LOADED) {
        phase->is_return_on_stack = phase->is_fp_on_stack = false;
    }
}

/* Reads the codelet from its start, as if no jump were taken. */
static void follow(const struct pfl_hotspot *vm, struct pfl_hotspot_phase *phase,
                   struct pfl_code code, uint64_t pc)
{
    const struct pfl_hotspot_phase whole = {.codelet = phase->codelet, .sender = NO_REGISTER};
    while (code.address < pc && code.at < code.end) {
        struct pfl_effect effect = vm->arch->effect_at(code);
        bool has_left = effect.flow == PFL_JUMPS_AWAY || effect.flow == PFL_RETURNS;
        if (phase->state == PFL_FRAME_AHEAD && effect.fp_from_sp)
            phase->state = PFL_FRAME_BEGUN;
        else if (phase->state == PFL_FRAME_BEGUN ||
                 (has_left && phase->state == PFL_FRAME_RELEASED))
            *phase = whole;
        else
            (vm->arch == &pfl_arch_x86_64 ? follow_x86 : follow_arm64)(phase, code, &effect);
        code = pfl_code_moved(code, effect.length);
    }
}

bool pfl_hotspot_phase_at(struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob, uint64_t pc,
                          struct pfl_hotspot_phase *phase)
{
    if (!vm->codelets.count)
        read_codelets(vm, blob);
    size_t count = pfl_vector_count_up_to(&vm->codelets, pc);
    if (!count)
        return false;
    const struct pfl_hotspot_codelet *codelet = &vm->codelets.items[count - 1];
    *phase = (struct pfl_hotspot_phase){.codelet = codelet->kind, .sender = NO_REGISTER};
    if (codelet->kind == PFL_CODELET_ENTRY)
        *phase = (struct pfl_hotspot_phase){
            codelet->kind, PFL_FRAME_AHEAD, pfl_hotspot_convention_of(vm).sender,
            .is_return_on_stack = !vm->arch->link, .return_register = vm->arch->link};
    follow(vm, phase, pfl_hotspot_blob_code(blob, codelet->start), pc);
    return true;
}
