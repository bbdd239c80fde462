#include "symbol/die_name.h"

#include "base/macros.h"
#include "base/text.h"
#include "base/vector.h"

#include <dwarf.h>
#include <stdio.h>

enum {
    MOST_STEPS = 2000, /* ends the loops that damaged DWARF can have */
    MOST_MODIFIERS = 32,
};

/* Names hold types and types hold names. What is still to be spelled is kept on a stack. */
struct piece {
    enum {
        TEXT,
        NAME,
        TYPE,
        PARAMETER_TYPES,
        SIGNATURE,
        LAMBDA_NUMBER,
    } kind;
    const char *text;
    Dwarf_Die die;
};

struct speller {
    struct pfl_die_tree *tree;
    struct pfl_buffer *text;
    bool is_signature; /* so enclosing functions are spelled with their parameters */
    PFL_VECTOR(struct piece) stack;
};

static void add(struct speller *speller, struct piece piece)
{
    if (!pfl_vector_push(&speller->stack, piece))
        speller->text->failed = true;
}

static void add_text(struct speller *speller, const char *text)
{
    add(speller, (struct piece){.kind = TEXT, .text = text});
}

static void add_die(struct speller *speller, int kind, Dwarf_Die die)
{
    add(speller, (struct piece){.kind = kind, .die = die});
}

static bool is_unit(int tag)
{
    return tag == DW_TAG_compile_unit || tag == DW_TAG_partial_unit || tag == DW_TAG_type_unit;
}

/* Moves to the nearest namespace, type, function or unit around a DIE. */
static bool step_out(struct pfl_die_tree *tree, Dwarf_Die *die)
{
    while (pfl_die_parent(tree, die))
        if (dwarf_tag(die) != DW_TAG_lexical_block)
            return true;
    return false;
}

/* The type of a lambda has no name, and an operator() that the compiler wrote. */
static bool is_closure(Dwarf_Die *type, Dwarf_Die *call)
{
    int tag = dwarf_tag(type);
    if ((tag != DW_TAG_structure_type && tag != DW_TAG_class_type) ||
        dwarf_hasattr(type, DW_AT_name))
        return false;
    for (int end = dwarf_child(type, call); !end; end = dwarf_siblingof(call, call))
        if (dwarf_hasattr(call, DW_AT_artificial) &&
            pfl_text_starts_with(pfl_die_string(*call, DW_AT_name) ?: "", "operator()"))
            return true;
    return false;
}

static uint64_t position_of(Dwarf_Die *die)
{
    return pfl_die_number(*die, DW_AT_decl_line, 0) << 32 |
           pfl_die_number(*die, DW_AT_decl_column, 0);
}

/* The lambdas of a function are numbered from 1 in the order of the source. */
static unsigned lambda_number(struct pfl_die_tree *tree, Dwarf_Die closure)
{
    Dwarf_Die scope = closure;
    if (!step_out(tree, &scope))
        return 1;
    uint64_t own = position_of(&closure);
    unsigned number = 1;
    struct pfl_die_walk walk;
    Dwarf_Die call;
    for (Dwarf_Die *die = pfl_die_walk_begin(&walk, &scope); die;
         die = pfl_die_walk_next(&walk, dwarf_tag(die) == DW_TAG_lexical_block))
        if (is_closure(die, &call))
            number +=
                position_of(die) < own || (position_of(die) == own && die->addr < closure.addr);
    return number;
}

static void expand_name(struct speller *speller, Dwarf_Die die)
{
    die = pfl_die_declaration(die);
    Dwarf_Die outer = die;
    if (step_out(speller->tree, &outer) && !is_unit(dwarf_tag(&outer))) {
        add_die(speller, NAME, outer);
        if (speller->is_signature && dwarf_tag(&outer) == DW_TAG_subprogram &&
            strcmp(pfl_die_string(outer, DW_AT_name) ?: "", "main") != 0)
            add_die(speller, SIGNATURE, outer);
        add_text(speller, "::");
    }

    const char *name = pfl_die_string(die, DW_AT_name);
    Dwarf_Die call;
    if (name || !is_closure(&die, &call)) {
        add_text(speller, name
                              ?: dwarf_tag(&die) == DW_TAG_namespace ? "(anonymous namespace)"
                                                                     : "{unnamed type}");
        return;
    }
    add_text(speller, "{lambda(");
    add_die(speller, PARAMETER_TYPES, call);
    add_text(speller, ")#");
    add_die(speller, LAMBDA_NUMBER, die);
    add_text(speller, "}");
}

static const char *base_type_name(Dwarf_Die type)
{
    static const char *const spellings[][2] = {
        {"short int", "short"},
        {"short unsigned int", "unsigned short"},
        {"long int", "long"},
        {"long unsigned int", "unsigned long"},
        {"long long int", "long long"},
        {"long long unsigned int", "unsigned long long"},
        {"__int128 unsigned", "unsigned __int128"},
    };
    const char *name = pfl_die_string(type, DW_AT_name) ?: "?";
    for (size_t i = 0; i < PFL_COUNT(spellings); i++)
        if (strcmp(name, spellings[i][0]) == 0)
            return spellings[i][1];
    return name;
}

/* What a type adds after the type that it is made from; NULL if it is made from none. */
static const char *modifier_of(int tag)
{
    static const struct {
        int tag;
        const char *text;
    } modifiers[] = {
        {DW_TAG_pointer_type, "*"},
        {DW_TAG_reference_type, "&"},
        {DW_TAG_rvalue_reference_type, "&&"},
        {DW_TAG_const_type, " const"},
        {DW_TAG_volatile_type, " volatile"},
        {DW_TAG_restrict_type, ""},
        {DW_TAG_typedef, ""},
        {DW_TAG_array_type, "[]"},
        {DW_TAG_ptr_to_member_type, " ::*"},
    };
    for (size_t i = 0; i < PFL_COUNT(modifiers); i++)
        if (modifiers[i].tag == tag)
            return modifiers[i].text;
    return NULL;
}

/* Spells the type of a parameter, or a function's result. Its own qualifiers are left out. */
static void expand_type(struct speller *speller, Dwarf_Die type)
{
    const char *modifiers[MOST_MODIFIERS];
    size_t count = 0;
    Dwarf_Die alias = {0}; /* names a struct that has no name of its own */
    bool is_void = !pfl_die_follow(&type, DW_AT_type);
    for (int i = 0; !is_void && i < MOST_MODIFIERS && modifier_of(dwarf_tag(&type)); i++) {
        int tag = dwarf_tag(&type);
        if (*modifier_of(tag) &&
            (count || (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type)))
            modifiers[count++] = modifier_of(tag);
        alias = tag == DW_TAG_typedef ? type : alias;
        is_void = !pfl_die_follow(&type, DW_AT_type);
    }

    int tag = is_void ? 0 : dwarf_tag(&type);
    if (is_void || tag == DW_TAG_base_type)
        add_text(speller, is_void ? "void" : base_type_name(type));
    else if (tag == DW_TAG_subroutine_type)
        add_die(speller, TYPE, type);
    else
        add_die(speller, NAME,
                alias.addr && !dwarf_hasattr(&type, DW_AT_name) &&
                        !is_closure(&type, &(Dwarf_Die){0})
                    ? alias
                    : type);
    add_text(speller, tag == DW_TAG_subroutine_type ? " (" : "");
    while (count)
        add_text(speller, modifiers[--count]);
    if (tag == DW_TAG_subroutine_type) {
        add_text(speller, ")");
        add_die(speller, SIGNATURE, type);
    }
}

static void expand_parameter_types(struct speller *speller, Dwarf_Die function)
{
    const char *separator = "";
    struct pfl_die_walk walk;
    for (Dwarf_Die *die = pfl_die_walk_begin(&walk, &function); die;
         die = pfl_die_walk_next(&walk, dwarf_tag(die) == DW_TAG_GNU_formal_parameter_pack)) {
        int tag = dwarf_tag(die);
        if ((tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters) ||
            dwarf_hasattr(die, DW_AT_artificial))
            continue;
        add_text(speller, separator);
        if (tag == DW_TAG_formal_parameter)
            add_die(speller, TYPE, *die);
        else
            add_text(speller, "...");
        separator = ", ";
    }
}

/* A method's qualifiers are those of what `this` points to. */
static void expand_signature(struct speller *speller, Dwarf_Die function)
{
    function = pfl_die_declaration(function);
    add_text(speller, "(");
    add_die(speller, PARAMETER_TYPES, function);
    add_text(speller, ")");

    Dwarf_Die type = function;
    bool is_method = pfl_die_follow(&type, DW_AT_object_pointer);
    bool is_object = false;
    for (int i = 0; is_method && i < MOST_MODIFIERS && pfl_die_follow(&type, DW_AT_type); i++) {
        int tag = dwarf_tag(&type);
        if (is_object && (tag == DW_TAG_const_type || tag == DW_TAG_volatile_type))
            add_text(speller, modifier_of(tag));
        is_object |= tag == DW_TAG_pointer_type;
    }
    add_text(speller, dwarf_hasattr(&function, DW_AT_reference) ? " &" : "");
    add_text(speller, dwarf_hasattr(&function, DW_AT_rvalue_reference) ? " &&" : "");
}

static void expand(struct speller *speller, struct piece piece)
{
    char number[16];
    switch (piece.kind) {
    case NAME:
        expand_name(speller, piece.die);
        break;
    case TYPE:
        expand_type(speller, piece.die);
        break;
    case PARAMETER_TYPES:
        expand_parameter_types(speller, piece.die);
        break;
    case SIGNATURE:
        expand_signature(speller, piece.die);
        break;
    case LAMBDA_NUMBER:
        snprintf(number, sizeof number, "%u", lambda_number(speller->tree, piece.die));
        pfl_buffer_put(speller->text, number, strlen(number));
        break;
    case TEXT:
        pfl_buffer_put(speller->text, piece.text, strlen(piece.text));
    }
}

/* Pieces are added in the order of the text, so the new ones are then reversed on the stack. */
static void spell(struct speller *speller)
{
    size_t ordered = 0;
    for (int step = 0; speller->stack.count && step < MOST_STEPS; step++) {
        struct piece *stack = speller->stack.items;
        for (size_t low = ordered, high = speller->stack.count; low + 1 < high; low++) {
            struct piece other = stack[--high];
            stack[high] = stack[low];
            stack[low] = other;
        }
        ordered = --speller->stack.count;
        expand(speller, stack[ordered]);
    }
    pfl_buffer_string(speller->text, "");
    pfl_vector_free(&speller->stack);
}

void pfl_die_name(struct pfl_die_tree *tree, Dwarf_Die function, struct pfl_buffer *text)
{
    struct speller speller = {.tree = tree, .text = text};
    add_die(&speller, NAME, function);
    spell(&speller);
}

static bool has_parameters(Dwarf_Die function)
{
    Dwarf_Die die;
    for (int end = dwarf_child(&function, &die); !end; end = dwarf_siblingof(&die, &die))
        if (dwarf_tag(&die) == DW_TAG_formal_parameter && !dwarf_hasattr(&die, DW_AT_artificial))
            return true;
    return false;
}

void pfl_die_signature(struct pfl_die_tree *tree, Dwarf_Die function, struct pfl_buffer *text)
{
    struct speller speller = {.tree = tree, .text = text, .is_signature = true};
    add_die(&speller, SIGNATURE, function);

    Dwarf_Die enclosing[MOST_MODIFIERS];
    size_t count = 0;
    Dwarf_Die die = pfl_die_declaration(function);
    for (size_t i = 0; i < PFL_COUNT(enclosing) && step_out(tree, &die); i++) {
        die = pfl_die_declaration(die);
        if (dwarf_tag(&die) == DW_TAG_subprogram && has_parameters(die))
            enclosing[count++] = die;
    }
    while (count--) {
        const char *name = pfl_die_string(enclosing[count], DW_AT_name) ?: "";
        if (strcmp(name, "main") == 0) /* its symbol has no parameters */
            continue;
        add_text(&speller, " in ");
        add_text(&speller, strpbrk(name, "<(") ? "" : name);
        add_die(&speller, SIGNATURE, enclosing[count]);
    }
    spell(&speller);
}
