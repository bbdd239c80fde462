/* The line tables of a file's units, each read when it is first needed. */
#ifndef PFL_SYMBOL_LINE_TABLES_H
#define PFL_SYMBOL_LINE_TABLES_H

#include "symbol/dwarf_file.h"

/* The caller sets the first three fields, and leaves the rest zero. */
struct pfl_line_tables {
    struct pfl_dwarf_file *file;
    struct pfl_pool *pool; /* receives the paths */
    struct pfl_notices *notices;
    struct pfl_map by_unit;
};

struct pfl_line_table {
    Dwarf_Die unit;
    struct pfl_lines lines;
    bool has_rows;
};

/* The table of the unit that holds `die`: its files, and its rows if asked. NULL without memory. */
struct pfl_line_table *pfl_line_tables_get(struct pfl_line_tables *tables, Dwarf_Die *die,
                                           bool with_rows);

/* Stores the path of a file of the table, or NULL if it has no such file. False without memory. */
bool pfl_line_tables_path(struct pfl_line_tables *tables, struct pfl_line_table *table,
                          uint64_t number, const char **path);

void pfl_line_tables_free(struct pfl_line_tables *tables);

#endif
