#include "language/hotspot/site.h"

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

static bool is_deoptimisation_handler(const struct pfl_hotspot *vm,
                                      const struct pfl_hotspot_blob *blob, uint64_t pc)
{
    const struct pfl_hotspot_layout *layout = &vm->layout;
    return pc == pfl_hotspot_blob_address(blob, layout->nmethod.deopt, layout->nmethod.deopt_offset,
                                          blob->address) ||
           pc == pfl_hotspot_blob_address(blob, layout->nmethod.handle_deopt,
                                          layout->nmethod.handle_deopt_offset, blob->address);
}

/* A place has the address that follows its instruction. Calls of leaf routines have none. */
static bool describe_method(struct pfl_hotspot *vm, struct pfl_hotspot_site *site, uint64_t pc,
                            bool is_interrupted, struct pfl_hotspot_inlining *inlining)
{
    struct pfl_hotspot_blob *blob = site->blob;
    site->is_in_prologue = is_interrupted && pfl_hotspot_is_in_prologue(vm, blob, pc);
    if (site->is_in_prologue) {
        site->rule = pfl_hotspot_prologue_rule(vm, blob, pc);
        return pfl_hotspot_scopes_entry(vm, blob, inlining);
    }
    if (!pfl_hotspot_scopes_find(vm, blob, pc + is_interrupted, inlining))
        return false;
    site->is_deoptimised = !is_interrupted && is_deoptimisation_handler(vm, blob, pc);
    site->is_approximate = is_interrupted && inlining->count > 1;
    bool is_whole = site->is_deoptimised || (!is_interrupted && inlining->is_at_place);
    site->is_returned_to = is_whole || follows_call(vm, blob, pc);
    site->rule =
        is_whole ? pfl_hotspot_whole_frame(blob->frame_size) : pfl_hotspot_body_rule(vm, blob, pc);
    return true;
}

static struct pfl_rule rule_of_stub(const struct pfl_hotspot *vm,
                                    const struct pfl_hotspot_blob *blob, uint64_t pc,
                                    bool is_interrupted)
{
    if (blob->kind == PFL_BLOB_DISPATCH)
        return pfl_rule_frameless(vm->arch, 0);
    if (blob->kind == PFL_BLOB_ADAPTER)
        return (struct pfl_rule){.kind = PFL_RULE_NONE};
    if (pc == vm->call_stub_return)
        return pfl_rule_framed(vm->arch);
    if (blob->frame_size && !is_interrupted)
        return pfl_hotspot_whole_frame(blob->frame_size);
    return pfl_epilogue_rule_in(vm->arch, pfl_hotspot_blob_code(blob, pc), !is_interrupted);
}

static uint64_t frame_of_stub(struct pfl_hotspot *vm, const struct pfl_hotspot_blob *blob,
                              uint64_t address)
{
    char text[80];
    uint64_t name = blob->kind == PFL_BLOB_STUB && !blob->frame_size
                        ? pfl_hotspot_routine_name(vm, address)
                        : 0;
    pfl_hotspot_read_text(vm->process, name, text, sizeof text);
    return pfl_language_frame(vm->process,
                              &(struct perflet_frame){.function = *text ? text : blob->name});
}

static bool describe(struct pfl_hotspot *vm, struct pfl_hotspot_site *site, uint64_t pc,
                     bool is_interrupted, struct pfl_hotspot_inlining *inlining)
{
    const struct pfl_hotspot_blob *blob = site->blob;
    if (blob->kind == PFL_BLOB_METHOD)
        return describe_method(vm, site, pc, is_interrupted, inlining);
    inlining->count = 1;
    inlining->frames[0] = frame_of_stub(vm, blob, pc - !is_interrupted);

    /* The interpreter calls a method by pushing an address and jumping. */
    site->is_returned_to = blob->kind == PFL_BLOB_INTERPRETER || pc == vm->call_stub_return ||
                           follows_call(vm, blob, pc);
    if (blob->kind == PFL_BLOB_INTERPRETER)
        return pfl_hotspot_phase_at(vm, blob, pc, &site->phase);
    site->rule = rule_of_stub(vm, blob, pc, is_interrupted);
    return true;
}

const struct pfl_hotspot_site *pfl_hotspot_site_at(struct pfl_hotspot *vm, uint64_t pc,
                                                   bool is_interrupted)
{
    uint64_t key = 2 * pc + is_interrupted;
    struct pfl_hotspot_site *kept = pfl_map_get_pointer(&vm->sites, key);
    if (kept &&
        pfl_hotspot_witness_check(&kept->blob->witness, vm->process, vm->time) == PFL_HOTSPOT_SAME)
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
