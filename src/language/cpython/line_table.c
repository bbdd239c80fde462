#include "language/cpython/line_table.h"

enum {
    NO_LINE = -128, /* in 3.10 */

    /* From 3.11 on, an entry begins with the only byte that has this bit. */
    ENTRY_BIT = 0x80,
    FORM_SAME_LINE = 10, /* the next two add one line and two */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    MORE_BIT = 0x40,
};

/* The line changes by `lines`, with `before` bytes of code before that and `after` bytes after. */
struct line_step {
    uint32_t before, lines, after;
};

static struct line_step entry_of_3_9(struct pfl_cursor *table)
{
    uint8_t size = pfl_cursor_u8(table);
    return (struct line_step){size, (uint32_t)(int8_t)pfl_cursor_u8(table), 0};
}

static struct line_step entry_of_3_10(struct pfl_cursor *table)
{
    uint8_t size = pfl_cursor_u8(table);
    int8_t lines = (int8_t)pfl_cursor_u8(table);
    return (struct line_step){0, lines == NO_LINE ? 0 : (uint32_t)lines, size};
}

/* Six bits to a byte, lowest first; the lowest of all is the sign. */
static uint32_t signed_number(struct pfl_cursor *table)
{
    uint32_t value = 0;
    uint8_t byte = MORE_BIT;
    for (unsigned shift = 0; shift < 32 && (byte & MORE_BIT); shift += 6) {
        byte = pfl_cursor_u8(table);
        value |= (uint32_t)(byte & (MORE_BIT - 1)) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

static struct line_step entry_of_3_11(struct pfl_cursor *table)
{
    uint8_t head = pfl_cursor_u8(table);
    unsigned form = head >> 3 & 15;
    struct line_step entry = {.after = 2 * ((head & 7u) + 1)};
    if (form == FORM_NO_COLUMNS || form == FORM_LONG)
        entry.lines = signed_number(table);
    else if (form >= FORM_SAME_LINE && form < FORM_NO_COLUMNS)
        entry.lines = form - FORM_SAME_LINE;
    while (pfl_cursor_left(table) && !(*table->at & ENTRY_BIT))
        pfl_cursor_u8(table);
    return entry;
}

bool pfl_python_decode_lines(unsigned minor, struct pfl_cursor table, uint32_t first_line,
                             struct pfl_python_runs *runs)
{
    struct pfl_python_run run = {.line = first_line};
    runs->count = 0;
    if (!pfl_vector_push(runs, run))
        return false;
    while (pfl_cursor_left(&table)) {
        struct line_step entry = minor == 9    ? entry_of_3_9(&table)
                                 : minor == 10 ? entry_of_3_10(&table)
                                               : entry_of_3_11(&table);
        run.start += entry.before;
        run.line += entry.lines;
        if (entry.lines && runs->items[runs->count - 1].start == run.start)
            runs->count--;
        if (entry.lines && !pfl_vector_push(runs, run))
            return false;
        run.start += entry.after;
    }
    return true;
}
