#include "symbol/clones.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>

static uint64_t key_of(const char *name, uint32_t file)
{
    return pfl_hash_bytes(name, strcspn(name, ".@")) + file;
}

static bool is_mangled(const char *name)
{
    return pfl_text_starts_with(name, "_Z");
}

/* An L before a name's length marks it as static. One inside a name only keeps clones apart. */
static bool is_mangled_as_static(const char *name)
{
    for (const char *at = name; (at = strchr(at, 'L')); at++)
        if (isdigit((unsigned char)at[1]))
            return true;
    return strstr(name, "_GLOBAL__N_");
}

static bool index_originals(struct pfl_map *originals, const struct pfl_symbols *table)
{
    pfl_vector_each (symbol, &table->list)
        if ((symbol->file || !is_mangled(symbol->name)) && !strchr(symbol->name, '.') &&
            !pfl_map_set_pointer(originals, key_of(symbol->name, symbol->file), symbol))
            return false;
    return pfl_map_set(originals, 0, 1); /* so that it is not empty again */
}

/* A linker keeps each unit's code together, apart from the cold parts. */
static bool may_share_unit(const struct pfl_symbol *clone, const struct pfl_symbol *other)
{
    for (const struct pfl_symbol *at = other; at != clone; at += at < clone ? 1 : -1)
        if (at->file && at->file != clone->file)
            return false;
    return true;
}

int64_t pfl_clones_find_file(struct pfl_map *originals, const struct pfl_symbols *table,
                             const struct pfl_symbol *symbol)
{
    const char *suffix = symbol->file ? strchr(symbol->name, '.') : NULL;
    if (!suffix)
        return symbol->file;
    if (!originals->count && !index_originals(originals, table))
        return -ENOMEM;
    if (pfl_map_get(originals, key_of(symbol->name, symbol->file)))
        return symbol->file;
    if (is_mangled(symbol->name))
        return is_mangled_as_static(symbol->name) ? symbol->file : 0;

    /* Only clones may be left of a static function, and a public one may have the same name. */
    bool is_cold_part = pfl_text_starts_with(suffix, ".cold");
    const struct pfl_symbol *public = pfl_map_get_pointer(originals, key_of(symbol->name, 0));
    return public && (is_cold_part || may_share_unit(symbol, public)) ? 0 : symbol->file;
}
