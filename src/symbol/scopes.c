#include "symbol/scopes.h"

#include "symbol/die_tree.h"

#include <dwarf.h>
#include <errno.h>

static int add_child(struct pfl_scope *parent, Dwarf_Die *die)
{
    struct pfl_scope *child = NULL;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;

    for (ptrdiff_t at = 0;
         (at = parent->split ? pfl_split_unit_ranges(parent->split, die, at, &base, &start, &end)
                             : dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        /* Linkers move the code that they discard to address 0 or 1. */
        if (start <= 1 || end <= start)
            continue;
        if (!child) {
            child = calloc(1, sizeof *child);
            if (!child)
                return -ENOMEM;
            *child = (struct pfl_scope){
                .die = *die, .split = parent->split, .parent = parent, .next = parent->first_child};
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
    struct pfl_die_walk walk;
    for (Dwarf_Die *die = pfl_die_walk_begin(&walk, from); die;) {
        int tag = dwarf_tag(die);
        if (tag == wanted && add_child(scope, die) < 0)
            return -ENOMEM;
        die = pfl_die_walk_next(&walk, may_hold(tag, wanted, deeply));
    }
    return 0;
}

static bool is_unit(const struct pfl_scope *scope)
{
    return scope->parent && !scope->parent->parent;
}

static int build_index(struct pfl_scope *scope, struct pfl_split_dwarf *split, bool deeply)
{
    if (is_unit(scope) && scope->state == PFL_UNINDEXED)
        scope->split = pfl_split_dwarf_open_unit(split, &scope->die);
    Dwarf_Die from = is_unit(scope) && scope->split ? scope->split->die : scope->die;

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
    /* Of folded functions the first counts, as in the line table. */
    while (count > 1 &&
           scope->ranges.items[count - 2].start == scope->ranges.items[count - 1].start &&
           scope->ranges.items[count - 2].end == scope->ranges.items[count - 1].end)
        count--;
    bool inside = count && address < scope->ranges.items[count - 1].end;
    return inside ? scope->ranges.items[count - 1].scope : NULL;
}

int pfl_scopes_find(struct pfl_scope *root, struct pfl_split_dwarf *split, uint64_t address,
                    struct pfl_scope **innermost)
{
    struct pfl_scope *scope = root;
    for (;;) {
        /* Few functions are inside types or other functions, so those are searched on a miss. */
        struct pfl_scope *child = child_at(scope, address);
        if (child)
            scope = child;
        else if (scope->state == PFL_INDEXED_DEEPLY)
            break;
        else if (build_index(scope, split, scope->state == PFL_INDEXED) < 0)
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
        if (scope != root)
            free(scope);
        scope = parent;
    }
}
