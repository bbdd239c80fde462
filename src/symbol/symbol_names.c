#include "symbol/symbol_names.h"

#include "base/text.h"

static bool section_holds(const struct pfl_image *image, size_t index, const char *text)
{
    struct pfl_cursor bytes = pfl_image_section_bytes(image, index);
    return memmem(bytes.at, pfl_cursor_left(&bytes), text, strlen(text));
}

/* GNU ld cannot fold identical code. The linkers that can all sign their output. */
static bool is_linked_by_folding_linker(const struct pfl_image *image)
{
    const struct pfl_section *comment = pfl_image_find_section(image, ".comment");
    size_t index = comment ? (size_t)(comment - image->sections.items) : SIZE_MAX;
    return section_holds(image, index, "LLD") || section_holds(image, index, "mold") ||
           pfl_image_find_section(image, ".note.gnu.gold-version");
}

/* Whether it has symbols from an Ada file, or needs GNAT's runtime library, or is that library. */
static bool has_ada(const struct pfl_symbols *table, const struct pfl_image *image)
{
    pfl_vector_each (file, &table->files)
        if (strcmp(strrchr(*file, '.') ?: "", ".adb") == 0)
            return true;
    const struct pfl_section *dynamic = pfl_image_find_section(image, ".dynamic");
    if (!dynamic)
        return false;
    struct pfl_cursor strings = pfl_image_section_bytes(image, dynamic->header.sh_link);
    struct pfl_cursor in =
        pfl_image_section_bytes(image, (size_t)(dynamic - image->sections.items));
    while (pfl_cursor_left(&in)) {
        uint64_t tag = pfl_elf_word(&in, image->form);
        struct pfl_cursor name = pfl_cursor_from(strings, pfl_elf_word(&in, image->form));
        if ((tag == DT_NEEDED || tag == DT_SONAME) &&
            pfl_text_starts_with(pfl_cursor_string(&name), "libgna"))
            return true;
    }
    return false;
}

int pfl_symbol_names_add(struct pfl_symbol_names *symbols, const struct pfl_image *image)
{
    int result = pfl_symbols_add_image(&symbols->table, image);
    symbols->linker_can_fold |= is_linked_by_folding_linker(image);
    symbols->demangler.has_ada |= has_ada(&symbols->table, image);
    return result;
}

void pfl_symbol_names_free(struct pfl_symbol_names *symbols)
{
    pfl_symbols_free(&symbols->table);
    pfl_map_free(&symbols->names);
    pfl_map_free(&symbols->folded);
    pfl_map_free(&symbols->originals);
    pfl_arena_free(&symbols->arena);
    pfl_pool_free(&symbols->unshown);
}

/* The key's lowest bit tells the two pools apart. */
static const struct pfl_function_name *demangle_into(struct pfl_symbol_names *symbols,
                                                     struct pfl_pool *pool, const char *symbol)
{
    uint64_t key = (uint64_t)(uintptr_t)symbol << 1 | (pool == &symbols->unshown);
    struct pfl_function_name *name = pfl_map_get_pointer(&symbols->names, key);
    if (name)
        return name;
    struct pfl_demangler demangler = {pool, symbols->demangler.has_ada};
    name = pfl_arena_allocate(&symbols->arena, sizeof *name);
    return name && pfl_demangle_function(&demangler, symbol, name) &&
                   pfl_map_set_pointer(&symbols->names, key, name)
               ? name
               : NULL;
}

const struct pfl_function_name *pfl_symbol_names_demangle(struct pfl_symbol_names *symbols,
                                                          const char *symbol)
{
    return demangle_into(symbols, symbols->demangler.pool, symbol);
}

/* These two go through the symbols that have the same address as `symbol`. */
static const struct pfl_symbol *first_beside(const struct pfl_symbols *table,
                                             const struct pfl_symbol *symbol)
{
    while (symbol > table->list.items && symbol[-1].start == symbol->start)
        symbol--;
    return symbol;
}

static const struct pfl_symbol *next_beside(const struct pfl_symbols *table,
                                            const struct pfl_symbol *symbol)
{
    return symbol + 1 < table->list.items + table->list.count && symbol[1].start == symbol->start
               ? symbol + 1
               : NULL;
}

/*
 * A symbol table does not say whether two C names are aliases of one function, so convention
 * decides. An alias is weak, reserved, or a hidden variant of a public name. Otherwise GCC may
 * have folded a static function, and only some linkers fold the others.
 */
static bool are_c_aliases(const struct pfl_symbol *a, const char *a_name,
                          const struct pfl_symbol *b, const char *b_name, bool linker_can_fold)
{
    if (a->is_alias || b->is_alias || pfl_text_starts_with(a_name, "__") ||
        pfl_text_starts_with(b_name, "__"))
        return true;
    if (a->is_local != b->is_local && !a->is_static && !b->is_static &&
        (strstr(a_name, b_name) || strstr(b_name, a_name)))
        return true;
    return !a->is_static && !b->is_static && !linker_can_fold;
}

static bool are_two_functions(struct pfl_symbol_names *symbols, const struct pfl_symbol *a,
                              const struct pfl_symbol *b)
{
    if (!a->is_sized || a->end != b->end || strcmp(a->name, b->name) == 0)
        return false;
    const struct pfl_function_name *first = demangle_into(symbols, &symbols->unshown, a->name);
    const struct pfl_function_name *second = demangle_into(symbols, &symbols->unshown, b->name);
    if (!first || !second || (first->name == second->name && first->signature == second->signature))
        return false;
    return (first->is_demangled && second->is_demangled) ||
           !are_c_aliases(a, first->name, b, second->name, symbols->linker_can_fold);
}

bool pfl_symbol_names_is_folded(struct pfl_symbol_names *symbols, const struct pfl_symbol *symbol)
{
    const struct pfl_symbol *other = first_beside(&symbols->table, symbol);
    if (!next_beside(&symbols->table, other))
        return false;
    uint64_t known = pfl_map_get(&symbols->folded, (uintptr_t)symbol);
    if (known)
        return known == 2;
    while (other && !are_two_functions(symbols, symbol, other))
        other = next_beside(&symbols->table, other);
    pfl_map_set(&symbols->folded, (uintptr_t)symbol, other ? 2 : 1);
    return other;
}

const struct pfl_symbol *pfl_symbol_names_choose(struct pfl_symbol_names *symbols,
                                                 const struct pfl_symbol *symbol, const char *name,
                                                 const char *signature)
{
    for (symbol = first_beside(&symbols->table, symbol); symbol;
         symbol = next_beside(&symbols->table, symbol)) {
        const struct pfl_function_name *own =
            demangle_into(symbols, &symbols->unshown, symbol->name);
        if (own && strcmp(own->name, name) == 0 &&
            strcmp(own->signature ?: "", signature ?: "") == 0)
            return symbol;
    }
    return NULL;
}
