#include "symbol/line_tables.h"

#include "symbol/die_tree.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>

struct pfl_line_table *pfl_line_tables_get(struct pfl_line_tables *tables, Dwarf_Die *die,
                                           bool with_rows)
{
    struct pfl_line_table *table = pfl_map_get_pointer(&tables->by_unit, (uintptr_t)die->cu);
    if (table && (table->has_rows || !with_rows))
        return table;
    if (!table) {
        table = calloc(1, sizeof *table);
        if (!table || !pfl_map_set_pointer(&tables->by_unit, (uintptr_t)die->cu, table)) {
            free(table);
            return NULL;
        }
        dwarf_diecu(die, &table->unit, NULL, NULL);
    }
    pfl_lines_free(&table->lines);
    table->has_rows = with_rows;
    struct pfl_line_sections sections = pfl_dwarf_file_lines(tables->file, tables->notices);
    uint64_t offset =
        pfl_dwarf_file_offset(tables->file, &table->unit, DW_AT_stmt_list, UINT64_MAX);
    int result = with_rows ? pfl_lines_read(&table->lines, &sections, offset)
                           : pfl_lines_read_files(&table->lines, &sections, offset);
    return result == 0 ? table : NULL;
}

static const char *join_path(struct pfl_pool *pool, const char *base,
                             const struct pfl_line_file *file)
{
    const char *folder = *file->name == '/' ? NULL : file->directory ? file->directory : base;
    bool has_base = folder && folder != base && *folder != '/' && base;
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s%s%s%s%s", has_base ? base : "",
                          has_base ? "/" : "", folder ? folder : "", folder ? "/" : "", file->name);
    return pfl_pool_string(pool, length < PATH_MAX ? path : file->name);
}

bool pfl_line_tables_path(struct pfl_line_tables *tables, struct pfl_line_table *table,
                          uint64_t number, const char **path)
{
    struct pfl_line_file *file =
        number < table->lines.files.count ? &table->lines.files.items[number] : NULL;
    *path = NULL;
    if (!file || !*file->name)
        return true;
    if (!file->path)
        file->path = join_path(tables->pool, pfl_die_string(table->unit, DW_AT_comp_dir), file);
    *path = file->path;
    return file->path;
}

void pfl_line_tables_free(struct pfl_line_tables *tables)
{
    for (size_t i = 0; i < tables->by_unit.capacity; i++) {
        struct pfl_line_table *table = (void *)(uintptr_t)tables->by_unit.slots[i].value;
        if (table)
            pfl_lines_free(&table->lines);
        free(table);
    }
    pfl_map_free(&tables->by_unit);
}
