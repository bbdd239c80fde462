#include "language/hotspot/interpreter.h"

#include "base/text.h"
#include "language/x86_code.h"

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
    {"native method entry point", PFL_CODELET_ENTRY},
    {"method entry point", PFL_CODELET_INTRINSIC},
    {"deoptimization entry points", PFL_CODELET_RESUME},
};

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

/* A pass over a codelet from its start, as if no jump were taken. */
struct codelet_scan {
    struct pfl_hotspot_phase phase;
    struct pfl_hotspot_link link;
    unsigned sender; /* the register that the caller's stack pointer was last loaded into */
};

/* "mov REG, [rbp-8]; leave" releases a frame. The return address moves by pop and push. */
static void follow_x86(struct codelet_scan *scan, struct pfl_code code,
                       const struct pfl_effect *effect)
{
    const struct pfl_arch *arch = &pfl_arch_x86_64;
    struct pfl_hotspot_value *pc = &scan->link.pc;
    struct pfl_x86_instruction in;
    if (!pfl_x86_code_decode(code, &in))
        return;
    if (scan->phase.state == PFL_FRAME_WHOLE) {
        if (in.opcode == 0x8b && in.in_memory && pfl_x86_code_register(in.rm) == arch->fp &&
            in.displacement == PFL_HOTSPOT_SENDER_SLOT)
            scan->sender = pfl_x86_code_register(in.reg);
        if (in.opcode == 0xc9 && scan->sender != NO_REGISTER) {
            scan->phase.state = PFL_FRAME_RELEASED;
            scan->link = pfl_hotspot_link_at_entry(arch);
        }
    } else if (in.opcode >> 3 == 0x58 >> 3 && pc->is_stored && !pc->offset) {
        *pc = pfl_hotspot_in_register(pfl_x86_code_register(in.rm), 0);
    } else if (in.opcode >> 3 == 0x50 >> 3 && !pc->is_stored &&
               pfl_x86_code_register(in.rm) == pc->base) {
        *pc = pfl_hotspot_stored_at(arch->sp, 0);
    } else if (pc->is_stored) {
        pc->offset = (int32_t)(pc->offset - effect->sp_change);
    }
}

/* "ldur REG, [x29, #-8]; mov sp, x29; ldp x29, x30, [sp], #16" releases a frame. */
static void follow_arm64(struct codelet_scan *scan, struct pfl_code code,
                         const struct pfl_effect *effect)
{
    const struct pfl_arch *arch = &pfl_arch_arm64;
    uint32_t word;
    pfl_code_number(code, 4, &word);
    if (scan->phase.state == PFL_FRAME_WHOLE) {
        if ((word & ~31U) == 0xf85f83a0)
            scan->sender = word & 31;
        if (word == 0x910003bf && scan->sender != NO_REGISTER) {
            scan->phase.state = PFL_FRAME_RELEASED;
            scan->link = pfl_hotspot_link_below(arch->sp, 16);
        }
    } else if (effect->link.kind == PFL_LOADED) {
        scan->link = pfl_hotspot_link_at_entry(arch);
    } else if (effect->link.kind == PFL_SAVED && scan->phase.state == PFL_FRAME_RELEASED) {
        scan->link.pc =
            pfl_hotspot_stored_at(arch->sp, (int32_t)(effect->link.offset - effect->sp_change));
    }
}

static void follow(const struct pfl_arch *arch, struct codelet_scan *scan, struct pfl_code code,
                   uint64_t pc)
{
    while (code.address < pc && code.at < code.end) {
        struct pfl_effect effect = arch->effect_at(code);
        bool leaves = effect.flow == PFL_JUMPS_AWAY || effect.flow == PFL_RETURNS;
        if (scan->phase.state == PFL_FRAME_AHEAD && effect.fp_from_sp) {
            scan->phase.state = PFL_FRAME_BEGUN;
        } else if (scan->phase.state == PFL_FRAME_BEGUN ||
                   (scan->phase.state == PFL_FRAME_RELEASED && leaves)) {
            scan->phase.state = PFL_FRAME_WHOLE;
            scan->sender = NO_REGISTER;
        } else {
            (arch == &pfl_arch_x86_64 ? follow_x86 : follow_arm64)(scan, code, &effect);
        }
        code = pfl_code_moved(code, effect.length);
    }
}

bool pfl_hotspot_phase_at(struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob, uint64_t pc,
                          struct pfl_hotspot_phase *phase, struct pfl_hotspot_link *link)
{
    if (!vm->codelets.count)
        read_codelets(vm, blob);
    size_t count = pfl_vector_count_up_to(&vm->codelets, pc);
    if (!count)
        return false;
    const struct pfl_hotspot_codelet *codelet = &vm->codelets.items[count - 1];
    struct codelet_scan scan = {
        {codelet->kind, PFL_FRAME_WHOLE}, pfl_hotspot_link_at_entry(vm->arch), NO_REGISTER};
    if (codelet->kind == PFL_CODELET_ENTRY) {
        scan.phase.state = PFL_FRAME_AHEAD;
        scan.sender = pfl_hotspot_convention_of(vm).sender;
    }
    follow(vm->arch, &scan, pfl_hotspot_blob_code(blob, codelet->start), pc);

    *phase = scan.phase;
    bool has_frame = phase->state == PFL_FRAME_WHOLE || phase->state == PFL_FRAME_BEGUN;
    *link = has_frame ? pfl_hotspot_link_below(vm->arch->fp, 16) : scan.link;
    link->sp = phase->state == PFL_FRAME_WHOLE
                   ? pfl_hotspot_stored_at(vm->arch->fp, PFL_HOTSPOT_SENDER_SLOT)
                   : pfl_hotspot_in_register(scan.sender, 0);
    return true;
}
