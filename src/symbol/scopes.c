#include "symbol/scopes.h"

#include <dwarf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    DEEPEST_NESTING = 256,
};

static int add_child(struct pfl_scope *parent, Dwarf_Die *die)
{
    struct pfl_scope *child = NULL;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        /* Linkers move the code that they discard to address 0 or 1. */
        if (start <= 1 || end <= start)
            continue;
        if (!child) {
            child = calloc(1, sizeof *child);
            if (!child)
                return -ENOMEM;
            *child = (struct pfl_scope){.die = *die, .parent = parent, .next = parent->first_child};
            parent->first_child = child;
        }
        if (!pfl_vector_push(&parent->ranges, (struct pfl_scope_range){start, end, child}))
            return -ENOMEM;
    }
    return 0;
}

int pfl_scopes_index_units(struct pfl_scope *root, Dwarf *dwarf)
{
    Dwarf_Die die;
    uint8_t type;
    int result = 0;
    for (Dwarf_CU *unit = NULL;
         !result && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            result = add_child(root, &die);
    pfl_vector_sort_by_key(&root->ranges);
    root->state = PFL_INDEXED_DEEPLY;
    return result;
}

/* Whether the scopes with `wanted` as their tag can be below a DIE, without another between. */
static bool may_hold(int tag, int wanted, bool deeply)
{
    if (wanted == DW_TAG_inlined_subroutine)
        return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
    return deeply || tag == DW_TAG_namespace || tag == DW_TAG_module;
}

static int add_children(struct pfl_scope *scope, Dwarf_Die *from, int wanted, bool deeply)
{
    Dwarf_Die path[DEEPEST_NESTING];
    size_t depth = dwarf_child(from, &path[0]) == 0;

    while (depth) {
        Dwarf_Die *die = &path[depth - 1];
        int tag = dwarf_tag(die);
        if (tag == wanted && add_child(scope, die) < 0)
            return -ENOMEM;
        if (may_hold(tag, wanted, deeply) && depth < DEEPEST_NESTING &&
            dwarf_child(die, &path[depth]) == 0) {
            depth++;
            continue;
        }
        while (depth && dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
            depth--;
    }
    return 0;
}

static bool is_unit(const struct pfl_scope *scope)
{
    return scope->parent && !scope->parent->parent;
}

const char *pfl_scopes_split_name(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute)
                                ?: dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
}

bool pfl_scopes_open_split(Dwarf_Die *unit, Dwarf_Die *split)
{
    const char *name = pfl_scopes_split_name(unit);
    if (!name)
        return false;

    /* libdw would open whatever is there, and wait for a FIFO. */
    Dwarf_Attribute attribute;
    const char *directory =
        *name == '/' ? NULL : dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    char path[PATH_MAX];
    struct stat status;
    return snprintf(path, sizeof path, "%s/%s", directory ?: "", name) < PATH_MAX &&
           stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size &&
           dwarf_cu_info(unit->cu, NULL, NULL, NULL, split, NULL, NULL, NULL) == 0 && split->addr;
}

static int build_index(struct pfl_scope *scope, bool deeply)
{
    Dwarf_Die from = scope->die;
    Dwarf_Die split;
    if (is_unit(scope) && pfl_scopes_open_split(&from, &split))
        from = split;

    scope->ranges.count = 0;
    scope->state = deeply || !is_unit(scope) ? PFL_INDEXED_DEEPLY : PFL_INDEXED;
    int result = add_children(
        scope, &from, is_unit(scope) ? DW_TAG_subprogram : DW_TAG_inlined_subroutine, deeply);
    pfl_vector_sort_by_key(&scope->ranges);
    return result;
}

static struct pfl_scope *child_at(const struct pfl_scope *scope, uint64_t address)
{
    size_t count = pfl_vector_count_up_to(&scope->ranges, address);
    bool inside = count && address < scope->ranges.items[count - 1].end;
    return inside ? scope->ranges.items[count - 1].scope : NULL;
}

int pfl_scopes_find(struct pfl_scope *root, uint64_t address, struct pfl_scope **innermost)
{
    struct pfl_scope *scope = root;
    for (;;) {
        /* Few functions are inside types or other functions, so those are searched on a miss. */
        struct pfl_scope *child = child_at(scope, address);
        if (child)
            scope = child;
        else if (scope->state == PFL_INDEXED_DEEPLY)
            break;
        else if (build_index(scope, scope->state == PFL_INDEXED) < 0)
            return -ENOMEM;
    }
    *innermost = scope;
    return 0;
}

void pfl_scopes_free(struct pfl_scope *root)
{
    for (struct pfl_scope *scope = root; scope;) {
        struct pfl_scope *child = scope->first_child;
        if (child) {
            scope->first_child = child->next;
            scope = child;
            continue;
        }
        struct pfl_scope *parent = scope->parent;
        pfl_vector_free(&scope->ranges);
        if (scope->lines)
            pfl_lines_free(scope->lines);
        free(scope->lines);
        if (scope != root)
            free(scope);
        scope = parent;
    }
}
