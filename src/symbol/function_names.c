#include "symbol/function_names.h"

#include "base/text.h"
#include "symbol/die_name.h"

#include <dwarf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

static bool is_cpp(int language)
{
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* In these languages a DIE's own name is already that of the symbol. */
static bool is_flat(int language)
{
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == DW_LANG_Go || language == DW_LANG_Ada83 ||
           language == DW_LANG_Ada95;
}

/* Resolves "." and "..", since units reach one header by different paths. */
static void simplify_path(char *path)
{
    for (char *at; (at = strstr(path, "/./"));)
        memmove(at, at + 2, strlen(at + 2) + 1);
    for (char *at = path; (at = strstr(at, "/../"));) {
        char *before = memrchr(path, '/', (size_t)(at - path));
        if (before && !pfl_text_starts_with(before, "/../"))
            at = memmove(before, at + 3, strlen(at + 3) + 1);
        else
            at++;
    }
}

/* Rust marks one function as external in some units and not in others. Its closures need a place.
 */
static bool needs_declaration(Dwarf_Die die)
{
    if (pfl_die_language(die) == DW_LANG_Rust)
        return pfl_text_starts_with(pfl_die_string(die, DW_AT_name) ?: "", "{");
    return !pfl_die_flag(die, DW_AT_external);
}

static bool find_declaration(struct pfl_function_names *names, struct pfl_scope *unit,
                             Dwarf_Die die, struct pfl_function_name *function)
{
    if (!needs_declaration(die))
        return true;
    Dwarf_Attribute attribute;
    if (!pfl_die_attribute(die, DW_AT_decl_line, &attribute)) { /* only a lambda's type has one */
        die = pfl_die_declaration(die);
        if (!dwarf_hasattr(&die, DW_AT_artificial) || !pfl_die_parent(&names->tree, &die))
            return true;
    }
    uint64_t line = pfl_die_number(die, DW_AT_decl_line, 0);
    Dwarf_Word number;
    Dwarf_Die holder; /* the unit whose table the number is from */
    if (!line ||
        dwarf_formudata(pfl_die_attribute(die, DW_AT_decl_file, &attribute), &number) != 0 ||
        !dwarf_cu_die(attribute.cu, &holder, NULL, NULL, NULL, NULL, NULL, NULL))
        return true;

    bool is_shared = dwarf_cu_getdwarf(holder.cu) == names->shared_lines->file->dwarf;
    struct pfl_line_tables *tables = is_shared ? names->shared_lines : names->own_lines;
    struct pfl_line_table *table =
        pfl_line_tables_get(tables, unit->split && !is_shared ? &unit->die : &holder, false);
    const char *path;
    if (!table || !pfl_line_tables_path(tables, table, number, &path))
        return false;
    char text[PATH_MAX + 32];
    if (!path)
        return true;
    snprintf(text, sizeof text, "%s:%" PRIu64, path, line);
    simplify_path(text);
    function->declaration = pfl_pool_string(tables->pool, text);
    return function->declaration;
}

/* The symbol of an out-of-line copy of the function in the same unit, or NULL. */
static const struct pfl_symbol *find_copy(struct pfl_function_names *names, struct pfl_scope *unit,
                                          Dwarf_Die die)
{
    if (!unit->are_copies_listed)
        pfl_vector_each (range, &unit->ranges)
            pfl_map_set(&names->copies, (uintptr_t)pfl_die_declaration(range->scope->die).addr,
                        range->start);
    unit->are_copies_listed = true;
    uint64_t start = pfl_map_get(&names->copies, (uintptr_t)pfl_die_declaration(die).addr);
    const struct pfl_symbol *symbol =
        start ? pfl_symbols_at(&names->symbols->table, NULL, start) : NULL;
    return symbol && !pfl_symbol_names_is_folded(names->symbols, symbol) ? symbol : NULL;
}

/* With -g1 or -gline-tables-only a unit has no types, so all its functions seem to take nothing. */
static bool has_types(Dwarf_Die die)
{
    Dwarf_Die unit;
    if (!dwarf_diecu(&die, &unit, NULL, NULL))
        return false;
    for (int end = dwarf_child(&unit, &die); !end; end = dwarf_siblingof(&die, &die))
        if (dwarf_tag(&die) != DW_TAG_subprogram && dwarf_tag(&die) != DW_TAG_variable &&
            dwarf_tag(&die) != DW_TAG_namespace)
            return true;
    return false;
}

/* An external function without a linkage name is extern "C", unless it is a method or a template.
 */
static bool has_signature(struct pfl_function_names *names, Dwarf_Die die)
{
    Dwarf_Die parent = pfl_die_declaration(die);
    bool is_member =
        pfl_die_parent(&names->tree, &parent) &&
        (dwarf_tag(&parent) == DW_TAG_structure_type || dwarf_tag(&parent) == DW_TAG_class_type);
    return (is_member || !pfl_die_flag(die, DW_AT_external) ||
            strchr(pfl_die_string(die, DW_AT_name), '<')) &&
           has_types(pfl_die_declaration(die));
}

static bool spell_name(struct pfl_function_names *names, Dwarf_Die die, int language,
                       struct pfl_function_name *function)
{
    struct pfl_pool *pool = names->symbols->demangler.pool;
    struct pfl_buffer text = {0};
    pfl_die_name(&names->tree, die, &text);
    function->name = text.failed ? NULL : pfl_pool_string(pool, (char *)text.bytes);
    bool fits = function->name;
    if (is_cpp(language) && has_signature(names, die)) {
        text.size = 0;
        pfl_die_signature(&names->tree, die, &text);
        function->signature = text.failed ? NULL : pfl_pool_string(pool, (char *)text.bytes);
        fits &= function->signature != NULL;
    }
    pfl_buffer_free(&text);
    return fits;
}

/* A mangled name is best, from the DIE or from a symbol. Others, such as __GI_strlen, are not. */
static bool find_name(struct pfl_function_names *names, struct pfl_scope *unit, Dwarf_Die die,
                      struct pfl_function_name *function)
{
    int language = pfl_die_language(pfl_die_declaration(die));
    if (language < 0) /* dwz's partial units have none */
        language = pfl_die_language(unit->die);
    const char *name = pfl_die_string(die, DW_AT_name);
    const char *linkage =
        pfl_die_string(die, DW_AT_linkage_name) ?: pfl_die_string(die, DW_AT_MIPS_linkage_name);
    const struct pfl_symbol *copy =
        !linkage && is_cpp(language) ? find_copy(names, unit, die) : NULL;
    const char *symbol = copy ? copy->name : linkage ?: is_flat(language) ? name : NULL;

    const struct pfl_demangler *demangler = &names->symbols->demangler;
    if (symbol && !pfl_demangle_function(demangler, symbol, function))
        return false;
    if (function->is_demangled || copy)
        return true;
    if (name && !is_flat(language))
        return spell_name(names, die, language, function);
    function->name = name ? pfl_pool_string(demangler->pool, name) : NULL;
    return function->name || !name;
}

const struct pfl_function_name *pfl_function_names_get(struct pfl_function_names *names,
                                                       struct pfl_scope *unit, Dwarf_Die die,
                                                       bool needs_name)
{
    /* All inlined copies of a function share their origin. */
    pfl_die_follow(&die, DW_AT_abstract_origin);
    uint64_t key = (uint64_t)(uintptr_t)die.addr << 1 | needs_name;
    struct pfl_function_name *function = pfl_map_get_pointer(&names->by_origin, key);
    if (function)
        return function;
    function = pfl_arena_allocate(&names->arena, sizeof *function);
    bool fits = function && (!needs_name || find_name(names, unit, die, function)) &&
                find_declaration(names, unit, die, function) &&
                pfl_map_set_pointer(&names->by_origin, key, function);
    return fits ? function : NULL;
}

void pfl_function_names_free(struct pfl_function_names *names)
{
    pfl_die_tree_free(&names->tree);
    pfl_map_free(&names->by_origin);
    pfl_map_free(&names->copies);
    pfl_arena_free(&names->arena);
}
