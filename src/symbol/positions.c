#include "symbol/positions.h"

#include "symbol/die_tree.h"
#include "symbol/elf_names.h"
#include "symbol/scopes.h"

#include <dwarf.h>
#include <errno.h>

enum {
    LINE_MASK = 0xffff,          /* a line above its function's start wraps round */
    CALL_DISCRIMINATOR = 0x2136, /* DW_AT_GNU_discriminator, which elfutils lacks */
};

struct unit_rows {
    struct pfl_lines lines; /* with discriminators */
    bool is_by_llvm;        /* other compilers number their discriminators in other ways */
};

struct pfl_positions {
    struct pfl_pool strings;
    struct pfl_elf_names *names;
    struct pfl_source *source;
    struct pfl_map units; /* by their scope */
    struct pfl_code_row row;
    bool saw_discriminators;
};

int pfl_positions_open(struct pfl_binary *binary, struct pfl_notices *notices,
                       struct pfl_positions **opened)
{
    struct pfl_positions *positions = calloc(1, sizeof *positions);
    *opened = NULL;
    if (!positions)
        return -ENOMEM;
    struct pfl_elf_names_options options = {
        .image = binary->image,
        .search = {.path = binary->path, .paths = binary->paths},
        .pool = &positions->strings,
        .notices = notices,
    };
    int result = pfl_elf_names_open(&options, &positions->names);
    positions->source = result == 0 ? pfl_elf_names_source(positions->names) : NULL;
    if (positions->source)
        *opened = positions;
    else
        pfl_positions_close(positions);
    return result;
}

void pfl_positions_close(struct pfl_positions *positions)
{
    if (!positions)
        return;
    struct unit_rows *unit;
    for (size_t at = 0; (unit = pfl_map_next_pointer(&positions->units, &at));) {
        pfl_lines_free(&unit->lines);
        free(unit);
    }
    pfl_map_free(&positions->units);
    pfl_vector_free(&positions->row.positions);
    pfl_elf_names_close(positions->names);
    pfl_pool_free(&positions->strings);
    free(positions);
}

/* NULL without memory. */
static const struct unit_rows *rows_of(struct pfl_positions *positions, struct pfl_scope *unit)
{
    struct unit_rows *rows = pfl_map_get_pointer(&positions->units, (uintptr_t)unit);
    if (rows)
        return rows;
    rows = calloc(1, sizeof *rows);
    if (!rows || !pfl_map_set_pointer(&positions->units, (uintptr_t)unit, rows)) {
        free(rows);
        return NULL;
    }
    const char *producer =
        pfl_die_string(unit->split ? unit->split->die : unit->die, DW_AT_producer) ?: "";
    rows->is_by_llvm = strstr(producer, "clang") || strstr(producer, "LLVM");
    return pfl_source_discriminators(positions->source, unit, &rows->lines) == 0 ? rows : NULL;
}

/*
 * LLVM packs several numbers into a discriminator, from the lowest bit up. A set bit is a 0. Else
 * five bits follow it, and then a bit that says whether there are seven higher ones.
 */
static uint32_t take_component(uint32_t *packed)
{
    uint32_t bits = *packed;
    bool is_long = bits & 0x40;
    *packed >>= bits & 1 ? 1 : is_long ? 14 : 7;
    return bits & 1 ? 0 : (bits >> 1 & 0x1f) | (is_long ? (bits >> 7 & 0x7f) << 5 : 0);
}

/* An attribute of the DIE itself, or 0. */
static uint32_t own_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? (uint32_t)value : 0;
}

/* Returns 1, or 0 if DWARF does not give the name and first line of each function. */
static int add_positions(struct pfl_code_row *row, struct pfl_scope *scope, uint32_t line,
                         uint32_t discriminator, bool is_by_llvm)
{
    for (row->positions.count = 0; scope->parent->parent; scope = scope->parent) {
        const char *name = pfl_die_string(scope->die, DW_AT_linkage_name)
                               ?: pfl_die_string(scope->die, DW_AT_MIPS_linkage_name)
                                      ?: pfl_die_string(scope->die, DW_AT_name);
        /* A function that the compiler made up has no line, and counts from 0. */
        uint32_t first = (uint32_t)pfl_die_number(scope->die, DW_AT_decl_line, 0);
        if (!name || !*name || (!first && !pfl_die_flag(scope->die, DW_AT_artificial)))
            return 0;
        struct pfl_source_position position = {name, (line - first) & LINE_MASK,
                                               is_by_llvm ? take_component(&discriminator) : 0};
        if (!row->positions.count)
            row->copies = is_by_llvm ? take_component(&discriminator) ?: 1 : 1;
        if (!pfl_vector_push(&row->positions, position))
            return -ENOMEM;
        line = own_number(&scope->die, DW_AT_call_line);
        discriminator = own_number(&scope->die, CALL_DISCRIMINATOR);
    }
    return 1;
}

int pfl_positions_find(struct pfl_positions *positions, uint64_t address,
                       const struct pfl_code_row **found)
{
    struct pfl_scope *scope;
    *found = NULL;
    int result = pfl_source_scope(positions->source, address, &scope);
    if (result < 0 || !scope->parent || !scope->parent->parent)
        return result;
    struct pfl_scope *unit = scope;
    while (unit->parent->parent)
        unit = unit->parent;
    const struct unit_rows *rows = rows_of(positions, unit);
    const struct pfl_line_row *line = rows ? pfl_lines_find(&rows->lines, address) : NULL;
    if (!line)
        return rows ? 0 : -ENOMEM;

    struct pfl_code_row *row = &positions->row;
    const struct pfl_scope_range *piece =
        &unit->ranges.items[pfl_vector_count_up_to(&unit->ranges, address) - 1];
    bool has_next = line + 1 < rows->lines.rows.items + rows->lines.rows.count &&
                    line[1].address > address && line[1].address < piece->end;
    row->end = has_next ? line[1].address : piece->end;
    row->function_start = piece->start;
    row->function_end = piece->end;
    row->has_line = line->line;
    positions->saw_discriminators |= rows->is_by_llvm && line->discriminator;
    result = add_positions(row, scope, line->line, line->discriminator, rows->is_by_llvm);
    *found = result > 0 ? row : NULL;
    return PFL_MIN(result, 0);
}

bool pfl_positions_saw_discriminators(const struct pfl_positions *positions)
{
    return positions->saw_discriminators;
}
