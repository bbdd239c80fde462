#include "language/hotspot/site.h"

#include "language/hotspot/adapters.h"
#include "language/hotspot/compiled.h"
#include "language/hotspot/routines.h"
#include "language/hotspot/scopes.h"
#include "unwind/epilogue.h"

static bool follows_call(const struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob,
                         uint64_t pc)
{
    struct pfl_transfer call = vm->arch->call_before(pfl_hotspot_blob_code(blob, pc));
    return call.direct || call.indirect;
}

/* Where frames go on after an exception, and after they were deoptimised. */
struct method_handlers {
    uint64_t exception, deopt, handle_deopt;
};

static struct method_handlers handlers_of(const struct pfl_hotspot_layout *layout,
                                          const struct pfl_hotspot_blob *blob)
{
    return (struct method_handlers){
        blob->address + pfl_hotspot_field(blob->bytes, layout->nmethod.handler_offset),
        pfl_hotspot_blob_address(blob, layout->nmethod.deopt, layout->nmethod.deopt_offset,
                                 blob->address),
        pfl_hotspot_blob_address(blob, layout->nmethod.handle_deopt,
                                 layout->nmethod.handle_deopt_offset, blob->address),
    };
}

/* A handler is a few instructions that end with a jump. */
static bool is_in_handler(const struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob,
                          uint64_t handler, uint64_t pc)
{
    struct pfl_code code = pfl_hotspot_blob_code(blob, handler);
    while (code.address < pc) {
        struct pfl_effect effect = vm->arch->effect_at(code);
        if (effect.flow == PFL_JUMPS || effect.flow == PFL_JUMPS_AWAY || effect.flow == PFL_STOPS)
            return false;
        code = pfl_code_moved(code, effect.length);
    }
    return code.address == pc;
}

/* A method's last part has its handlers, and stubs that its own calls go through. */
static bool is_in_call_stub(const struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob,
                            uint64_t pc)
{
    uint64_t stubs =
        blob->address + pfl_hotspot_field(blob->bytes, vm->layout.nmethod.stubs_offset);
    struct method_handlers handlers = handlers_of(&vm->layout, blob);
    return stubs > blob->code_start && pc >= stubs &&
           !is_in_handler(vm, blob, handlers.exception, pc) &&
           !is_in_handler(vm, blob, handlers.deopt, pc) &&
           !is_in_handler(vm, blob, handlers.handle_deopt, pc);
}

static void name_stub(struct pfl_hotspot *vm, const char *name,
                      struct pfl_hotspot_inlining *inlining)
{
    inlining->count = 1;
    inlining->frames[0] =
        pfl_language_frame(vm->process, &(struct perflet_frame){.function = name});
}

static void set_rule(const struct pfl_arch *arch, struct pfl_hotspot_site *site,
                     struct pfl_rule rule)
{
    if (rule.kind != PFL_RULE_FROM_SP && rule.kind != PFL_RULE_FROM_FP)
        return;
    unsigned base = rule.kind == PFL_RULE_FROM_SP ? arch->sp : arch->fp;
    int32_t cfa = rule.cfa_offset;
    site->trust = rule.from_code ? PFL_LINK_IS_INFERRED : PFL_LINK_IS_EXACT;
    site->link = pfl_hotspot_link_at_entry(arch);
    site->link.sp = pfl_hotspot_in_register(base, cfa);
    if (rule.return_offset)
        site->link.pc = pfl_hotspot_stored_at(base, cfa + rule.return_offset);
    if (rule.fp_offset)
        site->link.fp = pfl_hotspot_stored_at(base, cfa + rule.fp_offset);
}

/* A place has the address that follows its instruction. Calls of leaf routines have none. */
static bool describe_method(struct pfl_hotspot *vm, struct pfl_hotspot_site *site, uint64_t pc,
                            bool is_interrupted, struct pfl_hotspot_inlining *inlining)
{
    struct pfl_hotspot_blob *blob = site->blob;
    if (is_interrupted && is_in_call_stub(vm, blob, pc)) {
        set_rule(vm->arch, site, pfl_rule_frameless(vm->arch, 0));
        name_stub(vm, "static call stub", inlining);
        return true;
    }
    site->is_in_prologue = is_interrupted && pfl_hotspot_is_in_prologue(vm, blob, pc);
    if (site->is_in_prologue) {
        set_rule(vm->arch, site, pfl_hotspot_prologue_rule(vm, blob, pc));
        return pfl_hotspot_scopes_entry(vm, blob, inlining);
    }
    if (!pfl_hotspot_scopes_find(vm, blob, pc + is_interrupted, inlining))
        return false;
    struct method_handlers handlers = handlers_of(&vm->layout, blob);
    site->is_deoptimised = !is_interrupted && (pc == handlers.deopt || pc == handlers.handle_deopt);
    site->is_approximate = is_interrupted && inlining->count > 1;
    bool is_whole = site->is_deoptimised || (!is_interrupted && inlining->is_at_place);
    site->is_returned_to = is_whole || follows_call(vm, blob, pc);
    set_rule(vm->arch, site,
             is_whole ? pfl_hotspot_whole_frame(blob->frame_size)
                      : pfl_hotspot_body_rule(vm, blob, pc));
    return true;
}

static struct pfl_rule rule_of_stub(const struct pfl_hotspot *vm,
                                    const struct pfl_hotspot_blob *blob, uint64_t pc,
                                    bool is_interrupted)
{
    if (blob->kind == PFL_BLOB_DISPATCH)
        return pfl_rule_frameless(vm->arch, 0);
    if (pc == vm->call_stub_return)
        return pfl_rule_framed(vm->arch);
    if (blob->frame_size && !is_interrupted)
        return pfl_hotspot_whole_frame(blob->frame_size);
    return pfl_epilogue_rule_in(vm->arch, pfl_hotspot_blob_code(blob, pc), !is_interrupted);
}

static bool describe(struct pfl_hotspot *vm, struct pfl_hotspot_site *site, uint64_t pc,
                     bool is_interrupted, struct pfl_hotspot_inlining *inlining)
{
    const struct pfl_hotspot_blob *blob = site->blob;
    if (blob->kind == PFL_BLOB_METHOD)
        return describe_method(vm, site, pc, is_interrupted, inlining);
    char name[80] = "";
    if (blob->kind == PFL_BLOB_STUB && !blob->frame_size)
        pfl_hotspot_read_text(vm->process, pfl_hotspot_routine_name(vm, pc - !is_interrupted), name,
                              sizeof name);
    name_stub(vm, *name ? name : blob->name, inlining);

    /* The interpreter calls a method by pushing an address and jumping. */
    site->is_returned_to = blob->kind == PFL_BLOB_INTERPRETER || pc == vm->call_stub_return ||
                           follows_call(vm, blob, pc);
    if (blob->kind == PFL_BLOB_INTERPRETER) {
        if (!pfl_hotspot_phase_at(vm, blob, pc, &site->phase, &site->link))
            return false;
        if (site->phase.codelet != PFL_CODELET_INTRINSIC)
            site->trust = PFL_LINK_IS_EXACT;
    } else if (blob->kind == PFL_BLOB_ADAPTER) {
        site->link = pfl_hotspot_adapter_link(vm, pfl_hotspot_blob_code(blob, pc));
        site->trust = PFL_LINK_IS_EXACT;
    } else {
        set_rule(vm->arch, site, rule_of_stub(vm, blob, pc, is_interrupted));
    }
    return true;
}

const struct pfl_hotspot_site *pfl_hotspot_site_at(struct pfl_hotspot *vm, uint64_t pc,
                                                   bool is_interrupted)
{
    uint64_t key = 2 * pc + is_interrupted;
    struct pfl_hotspot_site *kept = pfl_map_get_pointer(&vm->sites, key);
    if (kept && pfl_hotspot_lifetime_check(&kept->blob->lifetime, vm->process, vm->time) ==
                    PFL_HOTSPOT_SAME)
        return kept;

    struct pfl_hotspot_site site = {.blob = pfl_hotspot_blob_at(vm, pc - !is_interrupted)};
    struct pfl_hotspot_inlining inlining;
    if (!site.blob || !describe(vm, &site, pc, is_interrupted, &inlining))
        return NULL;
    site.count = inlining.count;
    kept = pfl_hotspot_allocate(vm, sizeof site + site.count * sizeof *site.frames);
    if (!kept)
        return NULL;
    *kept = site;
    memcpy(kept->frames, inlining.frames, site.count * sizeof *site.frames);
    pfl_map_set_pointer(&vm->sites, key, kept);
    return kept;
}
