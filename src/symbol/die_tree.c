#include "symbol/die_tree.h"

#include "base/vector.h"

#include <dwarf.h>

enum {
    MOST_REFERENCES = 8, /* from an inlined call to its declaration there are two */
};

struct child_die {
    uint64_t address; /* in memory */
    Dwarf_Die die;
};

typedef PFL_VECTOR(struct child_die) child_list;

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

Dwarf_Die pfl_die_declaration(Dwarf_Die die)
{
    for (int i = 0; i < MOST_REFERENCES && step_to_declaration(&die); i++)
        ;
    return die;
}

Dwarf_Attribute *pfl_die_attribute(Dwarf_Die die, unsigned name, Dwarf_Attribute *attribute)
{
    for (int i = 0; !dwarf_attr(&die, name, attribute); i++)
        if (i == MOST_REFERENCES || !step_to_declaration(&die))
            return NULL;
    return attribute;
}

const char *pfl_die_string(Dwarf_Die die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(pfl_die_attribute(die, name, &attribute));
}

uint64_t pfl_die_number(Dwarf_Die die, unsigned name, uint64_t fallback)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(pfl_die_attribute(die, name, &attribute), &number) == 0 ? number
                                                                                   : fallback;
}

bool pfl_die_flag(Dwarf_Die die, unsigned name)
{
    Dwarf_Attribute attribute;
    bool flag;
    return dwarf_formflag(pfl_die_attribute(die, name, &attribute), &flag) == 0 && flag;
}

int pfl_die_language(Dwarf_Die die)
{
    Dwarf_Die unit;
    return dwarf_diecu(&die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

static void free_children(child_list *children)
{
    if (children)
        free(children->items);
    free(children);
}

static const child_list *children_of(struct pfl_die_tree *tree, Dwarf_Die *parent)
{
    child_list *children = pfl_map_get_pointer(&tree->children, (uintptr_t)parent->addr);
    if (children)
        return children;
    children = calloc(1, sizeof *children);
    bool fits = children;
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); fits && !end; end = dwarf_siblingof(&die, &die))
        fits = pfl_vector_push(children, (struct child_die){(uintptr_t)die.addr, die});
    if (fits && pfl_map_set_pointer(&tree->children, (uintptr_t)parent->addr, children))
        return children;
    free_children(children);
    return NULL;
}

/* A DIE's descendants lie between it and its next sibling. */
bool pfl_die_parent(struct pfl_die_tree *tree, Dwarf_Die *die)
{
    Dwarf_Die outer;
    if (!dwarf_diecu(die, &outer, NULL, NULL))
        return false;
    for (int depth = 0; depth < PFL_DEEPEST_NESTING && outer.addr != die->addr; depth++) {
        const child_list *children = children_of(tree, &outer);
        size_t count = children ? pfl_vector_count_up_to(children, (uintptr_t)die->addr) : 0;
        if (!count)
            return false;
        if (children->items[count - 1].die.addr == die->addr) {
            *die = outer;
            return true;
        }
        outer = children->items[count - 1].die;
    }
    return false;
}

void pfl_die_tree_free(struct pfl_die_tree *tree)
{
    for (size_t i = 0; i < tree->children.capacity; i++)
        free_children((child_list *)(uintptr_t)tree->children.slots[i].value);
    pfl_map_free(&tree->children);
}

Dwarf_Die *pfl_die_walk_begin(struct pfl_die_walk *walk, Dwarf_Die *top)
{
    walk->depth = dwarf_child(top, &walk->path[0]) == 0;
    return walk->depth ? &walk->path[0] : NULL;
}

Dwarf_Die *pfl_die_walk_next(struct pfl_die_walk *walk, bool enters)
{
    Dwarf_Die *path = walk->path;
    if (enters && walk->depth < PFL_DEEPEST_NESTING &&
        dwarf_child(&path[walk->depth - 1], &path[walk->depth]) == 0)
        return &path[walk->depth++];
    while (walk->depth && dwarf_siblingof(&path[walk->depth - 1], &path[walk->depth - 1]) != 0)
        walk->depth--;
    return walk->depth ? &path[walk->depth - 1] : NULL;
}
