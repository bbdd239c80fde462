#include "symbol/split_dwarf.h"

#include "binary/sections.h"
#include "symbol/die_tree.h"

#include <dwarf.h>

/* The columns of a package's index. In GNU's form for DWARF 4, the last holds macros instead. */
static const struct {
    uint32_t id;
    enum pfl_dwarf_section section;
} columns[] = {
    {1, PFL_DEBUG_INFO},
    {3, PFL_DEBUG_ABBREV},
    {6, PFL_DEBUG_STR_OFFSETS},
    {8, PFL_DEBUG_RNGLISTS},
};

static uint64_t entry_of(struct pfl_cursor table, struct pfl_elf_form form, uint64_t index,
                         size_t size)
{
    pfl_cursor_array(&table, index, size);
    return pfl_elf_number(&table, form, size);
}

/* Takes the index's hash table from `in`, and gives the unit's row. Rows count from 1. */
static uint64_t find_row(struct pfl_cursor *in, struct pfl_elf_form form, uint64_t slots,
                         uint64_t id)
{
    struct pfl_cursor ids = pfl_cursor_split(in, slots * 8);
    struct pfl_cursor rows = pfl_cursor_split(in, slots * 4);
    uint64_t slot = id;
    for (uint64_t i = 0; i < slots && !in->failed; i++, slot += id >> 32 | 1) {
        uint64_t row = entry_of(rows, form, slot & (slots - 1), 4);
        if (!row || entry_of(ids, form, slot & (slots - 1), 8) == id)
            return row;
    }
    return 0;
}

/* Gives the unit its own parts of the package's sections. */
static bool take_from_package(const struct pfl_dwarf_file *package, struct pfl_split_unit *unit)
{
    struct pfl_elf_form form = package->image->form;
    struct pfl_cursor in = pfl_cursor_from(pfl_section_named(package->image, ".debug_cu_index"), 4);
    uint64_t width = pfl_elf_number(&in, form, 4);
    uint64_t height = pfl_elf_number(&in, form, 4);
    uint64_t slots = pfl_elf_number(&in, form, 4);
    uint64_t row = find_row(&in, form, slots, unit->id);
    if (!row || row > height || width > pfl_cursor_left(&in) / 4)
        return false;

    /* There follow a row of section ids, the rows of offsets, and the rows of sizes. */
    unit->file = (struct pfl_dwarf_file){.image = package->image};
    unit->file.sections[PFL_DEBUG_STR].bytes = package->sections[PFL_DEBUG_STR].bytes;
    for (uint64_t column = 0; column < width; column++) {
        for (size_t i = 0; i < PFL_COUNT(columns); i++) {
            if (columns[i].id != entry_of(in, form, column, 4))
                continue;
            struct pfl_cursor rest = pfl_cursor_from(package->sections[columns[i].section].bytes,
                                                     entry_of(in, form, row * width + column, 4));
            unit->file.sections[columns[i].section].bytes =
                pfl_cursor_split(&rest, entry_of(in, form, (height + row) * width + column, 4));
        }
    }
    return true;
}

/* Opens libdw on the unit's sections, and finds its DIE there. Closes the file if that fails. */
static bool open_unit(struct pfl_split_unit *unit, struct pfl_cursor addresses)
{
    unit->file.sections[PFL_DEBUG_ADDR].bytes = addresses;
    Dwarf *dwarf = pfl_dwarf_file_open(&unit->file);
    uint8_t type;
    uint64_t id;
    for (Dwarf_CU *at = NULL;
         dwarf && dwarf_get_units(dwarf, at, &at, NULL, &type, NULL, NULL) == 0;)
        if (type == DW_UT_split_compile &&
            dwarf_cu_info(at, &unit->version, NULL, &unit->die, NULL, &id, &unit->address_size,
                          &unit->offset_size) == 0 &&
            id == unit->id)
            return true;
    pfl_dwarf_file_close(&unit->file);
    return false;
}

static bool open_in_package(struct pfl_split_dwarf *split, struct pfl_split_unit *unit,
                            struct pfl_cursor addresses)
{
    if (!split->has_sought_package) {
        split->has_sought_package = true;
        split->package_image = pfl_debug_file_find_package(split->search, split->skeletons->image);
        if (split->package_image &&
            !pfl_dwarf_file_read(&split->package, split->package_image, ".dwo", split->notices))
            pfl_dwarf_file_close(&split->package);
    }
    return split->package.image && take_from_package(&split->package, unit) &&
           open_unit(unit, addresses);
}

struct attempt {
    struct pfl_split_unit *unit;
    struct pfl_cursor addresses;
    struct pfl_notices *notices;
};

static bool open_in_file(const struct pfl_image *image, void *context)
{
    struct attempt *attempt = context;
    if (pfl_dwarf_file_read(&attempt->unit->file, image, ".dwo", attempt->notices))
        return open_unit(attempt->unit, attempt->addresses);
    pfl_dwarf_file_close(&attempt->unit->file);
    return false;
}

/* The part of one of the binary's sections that begins where an attribute of the skeleton says. */
static struct pfl_cursor part_of(const struct pfl_dwarf_file *skeletons,
                                 enum pfl_dwarf_section section, Dwarf_Die *skeleton, unsigned name,
                                 unsigned gnu_name)
{
    uint64_t offset = pfl_dwarf_file_offset(skeletons, skeleton, gnu_name, 0);
    return pfl_cursor_from(skeletons->sections[section].bytes,
                           pfl_dwarf_file_offset(skeletons, skeleton, name, offset));
}

struct pfl_split_unit *pfl_split_dwarf_open_unit(struct pfl_split_dwarf *split, Dwarf_Die *skeleton)
{
    const char *name =
        pfl_die_string(*skeleton, DW_AT_dwo_name) ?: pfl_die_string(*skeleton, DW_AT_GNU_dwo_name);
    struct pfl_split_unit *unit = name ? calloc(1, sizeof *unit) : NULL;
    if (!unit)
        return NULL;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &unit->id, NULL, NULL);
    dwarf_lowpc(skeleton, &unit->base_address);
    unit->ranges = part_of(split->skeletons, PFL_DEBUG_RANGES, skeleton, DW_AT_GNU_ranges_base,
                           DW_AT_GNU_ranges_base);
    struct attempt attempt = {
        unit,
        part_of(split->skeletons, PFL_DEBUG_ADDR, skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base),
        split->notices,
    };

    if (open_in_package(split, unit, attempt.addresses) ||
        (unit->image = pfl_debug_file_find_split(
             split->search, pfl_die_string(*skeleton, DW_AT_comp_dir), name, open_in_file, &attempt,
             split->has_reported ? NULL : split->notices))) {
        unit->next = split->units;
        return split->units = unit;
    }
    if (!split->has_reported)
        pfl_notices_add(
            split->notices,
            "inlined calls are missing: split DWARF such as %s was not found, nor %s.dwp", name,
            split->search->path);
    split->has_reported = true;
    free(unit);
    return NULL;
}

bool pfl_split_dwarf_is_intact(const struct pfl_split_dwarf *split)
{
    return pfl_image_is_intact(split->package_image);
}

void pfl_split_dwarf_close(struct pfl_split_dwarf *split)
{
    while (split->units) {
        struct pfl_split_unit *unit = split->units;
        split->units = unit->next;
        pfl_dwarf_file_close(&unit->file);
        pfl_image_close(unit->image);
        free(unit);
    }
    pfl_dwarf_file_close(&split->package);
    pfl_image_close(split->package_image);
}

struct range_reader {
    const struct pfl_split_unit *unit;
    struct pfl_cursor in;
    Dwarf_Addr base, start, end;
};

static uint64_t read_address(struct range_reader *reader)
{
    return pfl_elf_number(&reader->in, reader->unit->file.image->form, reader->unit->address_size);
}

static uint64_t read_indexed_address(struct range_reader *reader)
{
    const struct pfl_dwarf_file *file = &reader->unit->file;
    return entry_of(file->sections[PFL_DEBUG_ADDR].bytes, file->image->form,
                    pfl_cursor_uleb(&reader->in), reader->unit->address_size);
}

/* These two return false at the end of the list. An entry that sets the base gives an empty range.
 */
static bool read_dwarf4_entry(struct range_reader *reader)
{
    uint64_t first = read_address(reader);
    uint64_t second = read_address(reader);
    if (first == (reader->unit->address_size == 8 ? UINT64_MAX : UINT32_MAX)) {
        reader->base = second;
        return true;
    }
    reader->start = reader->base + first;
    reader->end = reader->base + second;
    return first || second;
}

static bool read_dwarf5_entry(struct range_reader *reader)
{
    unsigned kind = pfl_cursor_u8(&reader->in);
    switch (kind) {
    case DW_RLE_base_addressx:
    case DW_RLE_base_address:
        reader->base =
            kind == DW_RLE_base_address ? read_address(reader) : read_indexed_address(reader);
        return true;
    case DW_RLE_offset_pair:
        reader->start = reader->base + pfl_cursor_uleb(&reader->in);
        reader->end = reader->base + pfl_cursor_uleb(&reader->in);
        return true;
    case DW_RLE_startx_endx:
    case DW_RLE_startx_length:
        reader->start = read_indexed_address(reader);
        reader->end = kind == DW_RLE_startx_endx ? read_indexed_address(reader)
                                                 : reader->start + pfl_cursor_uleb(&reader->in);
        return true;
    case DW_RLE_start_end:
    case DW_RLE_start_length:
        reader->start = read_address(reader);
        reader->end = kind == DW_RLE_start_end ? read_address(reader)
                                               : reader->start + pfl_cursor_uleb(&reader->in);
        return true;
    default:
        return false;
    }
}

/* An index leads to the list through the table of offsets that follows the section's header. */
static uint64_t list_offset(const struct pfl_split_unit *unit, Dwarf_Die *die,
                            Dwarf_Attribute *ranges)
{
    Dwarf_Word index;
    if (ranges->form != DW_FORM_rnglistx || dwarf_formudata(ranges, &index) != 0)
        return pfl_dwarf_file_offset(&unit->file, die, DW_AT_ranges, UINT64_MAX);
    uint64_t header_size = unit->offset_size == 8 ? 20 : 12;
    struct pfl_cursor table =
        pfl_cursor_from(unit->file.sections[PFL_DEBUG_RNGLISTS].bytes, header_size);
    return header_size + entry_of(table, unit->file.image->form, index, unit->offset_size);
}

ptrdiff_t pfl_split_unit_ranges(const struct pfl_split_unit *unit, Dwarf_Die *die, ptrdiff_t at,
                                Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end)
{
    Dwarf_Attribute ranges;
    if (!dwarf_attr(die, DW_AT_ranges, &ranges))
        return dwarf_ranges(die, at, base, start, end);
    struct pfl_cursor section =
        unit->version < 5 ? unit->ranges : unit->file.sections[PFL_DEBUG_RNGLISTS].bytes;
    struct range_reader reader = {
        .unit = unit,
        .in = pfl_cursor_from(section, at ? (uint64_t)at : list_offset(unit, die, &ranges)),
        .base = at ? *base : unit->base_address,
    };
    if (!(unit->version < 5 ? read_dwarf4_entry(&reader) : read_dwarf5_entry(&reader)) ||
        reader.in.failed)
        return 0;
    *base = reader.base;
    *start = reader.start;
    *end = reader.end;
    return reader.in.at - section.at;
}
