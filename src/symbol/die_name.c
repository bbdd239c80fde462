#include "symbol/die_name.h"

#include "base/buffer.h"
#include "base/text.h"
#include "symbol/demangle.h"

#include <dwarf.h>

enum {
    MOST_REFERENCES = 8, /* from an inlined call to its declaration there are two */
};

bool pfl_die_follow(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute reference;
    Dwarf_Die target;
    if (!dwarf_attr(die, name, &reference))
        return false;
    /* libdw knows DWARF 5's reference into dwz's shared file only by its older name. */
    if (reference.form == DW_FORM_ref_sup4)
        reference.form = DW_FORM_GNU_ref_alt;
    if (!dwarf_formref_die(&reference, &target))
        return false;
    *die = target;
    return true;
}

static bool step_to_declaration(Dwarf_Die *die)
{
    return pfl_die_follow(die, DW_AT_abstract_origin) || pfl_die_follow(die, DW_AT_specification);
}

static const char *string_of(const Dwarf_Die *given, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die die = *given;
    for (int i = 0; !dwarf_attr(&die, name, &attribute); i++)
        if (i == MOST_REFERENCES || !step_to_declaration(&die))
            return NULL;
    return dwarf_formstring(&attribute);
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < MOST_REFERENCES && step_to_declaration(&die); i++)
        ;
    return die;
}

/* Steps from `outer` to its child that is, or holds, `inner`. DIEs lie in the order of a walk. */
static bool descend(Dwarf_Die *outer, const Dwarf_Die *inner)
{
    Dwarf_Die next;
    if (dwarf_child(outer, outer) != 0 || outer->addr > inner->addr)
        return false;
    while (dwarf_siblingof(outer, &next) == 0 && next.addr <= inner->addr)
        *outer = next;
    return true;
}

static const char *scope_name(Dwarf_Die *scope)
{
    const char *name = string_of(scope, DW_AT_name);
    if (name)
        return name;
    if (dwarf_tag(scope) == DW_TAG_lexical_block)
        return NULL;
    return dwarf_tag(scope) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
}

/* GCC gives no linkage name to a C++ function that is local to its file. */
static const char *qualify(struct pfl_pool *pool, Dwarf_Die *die, const char *name)
{
    Dwarf_Die declaration = declaration_of(*die);
    Dwarf_Die scope;
    if (!dwarf_diecu(&declaration, &scope, NULL, NULL))
        return pfl_pool_string(pool, name);
    int language = dwarf_srclang(&scope);
    bool is_flat = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
                   language == DW_LANG_C11 || language == DW_LANG_Go;

    struct pfl_buffer text = {0};
    while (!is_flat && descend(&scope, &declaration) && scope.addr != declaration.addr) {
        const char *outer = scope_name(&scope);
        pfl_buffer_put(&text, outer, outer ? strlen(outer) : 0);
        pfl_buffer_put(&text, "::", outer ? 2 : 0);
    }
    pfl_buffer_string(&text, name);
    const char *qualified = text.failed ? NULL : pfl_pool_string(pool, (char *)text.bytes);
    pfl_buffer_free(&text);
    return qualified;
}

const char *pfl_die_name(struct pfl_pool *pool, Dwarf_Die *die)
{
    const char *linkage = string_of(die, DW_AT_linkage_name);
    if (!linkage)
        linkage = string_of(die, DW_AT_MIPS_linkage_name);
    if (linkage && (pfl_text_starts_with(linkage, "_Z") || pfl_text_starts_with(linkage, "_R")))
        return pfl_demangle(pool, linkage);
    const char *name = string_of(die, DW_AT_name);
    return name ? qualify(pool, die, name) : "";
}
