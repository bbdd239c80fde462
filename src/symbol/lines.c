#include "symbol/lines.h"

#include "binary/elf_reader.h"

#include <dwarf.h>
#include <errno.h>

enum line_parts {
    FILES_ONLY,
    ROWS,
    ROWS_WITH_DISCRIMINATORS,
};

struct table {
    enum line_parts parts;
    const struct pfl_line_sections *sections;
    struct pfl_lines *lines;
    PFL_VECTOR(const char *) directories;
    unsigned offset_size;
    unsigned instruction_size, line_range, first_special;
    int line_base;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
};

static uint64_t read_number(const struct table *table, struct pfl_cursor *in, uint64_t size)
{
    return pfl_elf_number(in, (struct pfl_elf_form){.is_swapped = table->sections->is_swapped},
                          size);
}

/* Returns the value if it is a number, and stores it if it is a string. */
static uint64_t read_form(const struct table *table, struct pfl_cursor *in, uint64_t form,
                          const char **text)
{
    struct pfl_cursor strings =
        form == DW_FORM_strp ? table->sections->strings : table->sections->line_strings;
    switch (form) {
    case DW_FORM_string:
        *text = pfl_cursor_string(in);
        return 0;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        strings = pfl_cursor_from(strings, read_number(table, in, table->offset_size));
        *text = pfl_cursor_string(&strings);
        return 0;
    case DW_FORM_udata:
        return pfl_cursor_uleb(in);
    case DW_FORM_data1:
        return read_number(table, in, 1);
    case DW_FORM_data2:
        return read_number(table, in, 2);
    case DW_FORM_data4:
        return read_number(table, in, 4);
    case DW_FORM_data8:
        return read_number(table, in, 8);
    default:
        pfl_cursor_take(in, form == DW_FORM_data16  ? 16
                            : form == DW_FORM_block ? pfl_cursor_uleb(in)
                                                    : UINT64_MAX);
        return 0;
    }
}

static bool add_file(struct table *table, const char *name, uint64_t directory)
{
    struct pfl_line_file file = {.name = name};
    if (directory && directory < table->directories.count)
        file.directory = table->directories.items[directory];
    return pfl_vector_push(&table->lines->files, file);
}

/* From DWARF 5 on, a list begins by saying which fields its entries have. False without memory. */
static bool read_described_list(struct table *table, struct pfl_cursor *in, bool of_files)
{
    unsigned field_count = pfl_cursor_u8(in);
    struct pfl_cursor description = *in;
    for (unsigned i = 0; i < 2 * field_count; i++)
        pfl_cursor_uleb(in);

    bool fits = true;
    for (uint64_t left = pfl_cursor_uleb(in); left && field_count && fits && !in->failed; left--) {
        struct pfl_cursor fields = description;
        const char *name = "";
        uint64_t directory = 0;
        for (unsigned i = 0; i < field_count; i++) {
            const char *text = "";
            uint64_t kind = pfl_cursor_uleb(&fields);
            uint64_t number = read_form(table, in, pfl_cursor_uleb(&fields), &text);
            name = kind == DW_LNCT_path ? text : name;
            directory = kind == DW_LNCT_directory_index ? number : directory;
        }
        fits = of_files ? add_file(table, name, directory)
                        : pfl_vector_push(&table->directories, name);
    }
    return fits;
}

/* Before DWARF 5, both lists are numbered from 1. False without memory. */
static bool read_plain_lists(struct table *table, struct pfl_cursor *in)
{
    bool fits = pfl_vector_push(&table->directories, NULL) && add_file(table, "", 0);
    for (const char *name; fits && *(name = pfl_cursor_string(in));)
        fits = pfl_vector_push(&table->directories, name);
    for (const char *name; fits && *(name = pfl_cursor_string(in));) {
        fits = add_file(table, name, pfl_cursor_uleb(in));
        pfl_cursor_uleb(in); /* time and size */
        pfl_cursor_uleb(in);
    }
    return fits;
}

/* Leaves the program in `in`, or fails it. False without memory. */
static bool read_header(struct table *table, struct pfl_cursor *in)
{
    uint64_t length = read_number(table, in, 4);
    table->offset_size = length == UINT32_MAX ? 8 : 4;
    *in = pfl_cursor_split(in, length == UINT32_MAX ? read_number(table, in, 8) : length);
    uint64_t version = read_number(table, in, 2);
    pfl_cursor_take(in, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */

    struct pfl_cursor header = pfl_cursor_split(in, read_number(table, in, table->offset_size));
    table->instruction_size = pfl_cursor_u8(&header);
    pfl_cursor_take(&header, version >= 4 ? 2 : 1); /* operations an instruction; is_stmt */
    table->line_base =
        (int8_t)pfl_cursor_u8(&header); // NOLINT(bugprone-signed-char-misuse,cert-str34-c)
    table->line_range = pfl_cursor_u8(&header);
    table->first_special = pfl_cursor_u8(&header);
    table->operand_counts = pfl_cursor_take(&header, (uint64_t)table->first_special - 1);
    if (header.failed || version < 2 || version > 5 || !table->line_range) {
        pfl_cursor_fail(in);
        return true;
    }
    return version < 5 ? read_plain_lists(table, &header)
                       : read_described_list(table, &header, false) &&
                             read_described_list(table, &header, true);
}

/* Of several rows at one address the last counts, and one that changes nothing is left out. */
static inline bool add_row(const struct table *table, size_t first, struct pfl_line_row row,
                           uint32_t *discriminator)
{
    struct pfl_lines *lines = table->lines;
    bool keeps_all = table->parts == ROWS_WITH_DISCRIMINATORS;
    if (keeps_all)
        row.discriminator = *discriminator;
    *discriminator = 0;
    struct pfl_line_row *rows = lines->rows.items;
    size_t count = lines->rows.count;
    if (rows && count > first) {
        struct pfl_line_row *last = &rows[count - 1];
        if (row.address == last->address)
            *last = row;
        if (row.address <= last->address ||
            (row.line == last->line && row.file == last->file && !keeps_all))
            return true;
    }
    if (!pfl_vector_reserve(&lines->rows, count + 1) || !lines->rows.items)
        return false;
    lines->rows.items[lines->rows.count++] = row;
    return true;
}

/* Linkers move the code that they discard to address 0 or 1. */
static bool end_sequence(struct pfl_lines *lines, size_t *first, uint64_t end)
{
    struct pfl_line_sequence sequence = {0, end, *first, lines->rows.count - *first};
    sequence.start = sequence.count && lines->rows.items ? lines->rows.items[*first].address : 0;
    if (sequence.start <= 1 || end <= sequence.start) {
        lines->rows.count = *first;
        return true;
    }
    *first = lines->rows.count;
    return pfl_vector_push(&lines->sequences, sequence);
}

static void apply_standard(const struct table *table, struct pfl_cursor *in, unsigned opcode,
                           struct pfl_line_row *row)
{
    switch (opcode) {
    case DW_LNS_advance_pc:
        row->address += pfl_cursor_uleb(in) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)pfl_cursor_sleb(in);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)pfl_cursor_uleb(in);
        break;
    case DW_LNS_const_add_pc:
        row->address +=
            (uint64_t)((255 - table->first_special) / table->line_range) * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += read_number(table, in, 2);
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++)
            pfl_cursor_uleb(in);
    }
}

static bool run_program(const struct table *table, struct pfl_cursor in)
{
    const struct pfl_line_row initial = {.file = 1, .line = 1};
    struct pfl_line_row row = initial;
    uint32_t discriminator = 0;
    size_t first = 0;
    bool fits = true;
    while (fits && pfl_cursor_left(&in)) {
        unsigned opcode = pfl_cursor_u8(&in);
        if (opcode >= table->first_special) {
            unsigned special = opcode - table->first_special;
            row.address += (uint64_t)(special / table->line_range) * table->instruction_size;
            row.line += (uint32_t)table->line_base + special % table->line_range;
            fits = add_row(table, first, row, &discriminator);
        } else if (opcode == DW_LNS_copy) {
            fits = add_row(table, first, row, &discriminator);
        } else if (opcode) {
            apply_standard(table, &in, opcode, &row);
        } else {
            struct pfl_cursor extended = pfl_cursor_split(&in, pfl_cursor_uleb(&in));
            opcode = pfl_cursor_u8(&extended);
            if (opcode == DW_LNE_set_address)
                row.address = read_number(table, &extended, pfl_cursor_left(&extended));
            if (opcode == DW_LNE_set_discriminator)
                discriminator = (uint32_t)pfl_cursor_uleb(&extended);
            if (opcode == DW_LNE_end_sequence) {
                fits = end_sequence(table->lines, &first, row.address);
                row = initial;
            }
        }
    }
    return fits;
}

static int read_table(struct pfl_lines *lines, const struct pfl_line_sections *sections,
                      uint64_t offset, enum line_parts parts)
{
    struct table table = {.parts = parts, .sections = sections, .lines = lines};
    struct pfl_cursor in = pfl_cursor_from(sections->lines, offset);
    bool fits = read_header(&table, &in) && (parts == FILES_ONLY || run_program(&table, in));
    pfl_vector_free(&table.directories);
    pfl_vector_sort_by_key(&lines->sequences);
    return fits ? 0 : -ENOMEM;
}

int pfl_lines_read(struct pfl_lines *lines, const struct pfl_line_sections *sections,
                   uint64_t offset)
{
    return read_table(lines, sections, offset, ROWS);
}

int pfl_lines_read_files(struct pfl_lines *lines, const struct pfl_line_sections *sections,
                         uint64_t offset)
{
    return read_table(lines, sections, offset, FILES_ONLY);
}

int pfl_lines_read_discriminators(struct pfl_lines *lines, const struct pfl_line_sections *sections,
                                  uint64_t offset)
{
    return read_table(lines, sections, offset, ROWS_WITH_DISCRIMINATORS);
}

void pfl_lines_free(struct pfl_lines *lines)
{
    pfl_vector_free(&lines->rows);
    pfl_vector_free(&lines->sequences);
    pfl_vector_free(&lines->files);
}

const struct pfl_line_row *pfl_lines_find(const struct pfl_lines *lines, uint64_t address)
{
    size_t count = pfl_vector_count_up_to(&lines->sequences, address);
    /* Each folded function keeps its sequence. Linkers keep the code, and DIE, of the first. */
    while (count > 1 &&
           lines->sequences.items[count - 2].start == lines->sequences.items[count - 1].start &&
           address < lines->sequences.items[count - 2].end)
        count--;
    const struct pfl_line_sequence *sequence = count ? &lines->sequences.items[count - 1] : NULL;
    if (!sequence || address >= sequence->end)
        return NULL;
    const struct pfl_line_row *rows = lines->rows.items + sequence->first;
    return &rows[pfl_count_up_to(rows, sequence->count, sizeof *rows, address) - 1];
}
