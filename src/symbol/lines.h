/* The line table of one unit. libdw's sorts all rows, which takes ten times as long as decoding. */
#ifndef PFL_SYMBOL_LINES_H
#define PFL_SYMBOL_LINES_H

#include "base/cursor.h"
#include "base/vector.h"

struct pfl_line_sections {
    struct pfl_cursor lines, line_strings, strings; /* .debug_line, _line_str and _str */
    bool is_swapped;
};

struct pfl_line_row {
    uint64_t address;
    union {
        uint32_t file;
        uint32_t discriminator; /* instead, from pfl_lines_read_discriminators() */
    };
    uint32_t line;
};

/* A run of rows with rising addresses. */
struct pfl_line_sequence {
    uint64_t start, end;
    size_t first, count;
};

struct pfl_line_file {
    const char *name;
    const char *directory; /* NULL for that of the compilation */
    const char *path;      /* a cache for the caller */
};

struct pfl_lines {
    PFL_VECTOR(struct pfl_line_row) rows;
    PFL_VECTOR(struct pfl_line_sequence) sequences;
    PFL_VECTOR(struct pfl_line_file) files; /* by the number that rows and DIEs use */
};

/* Reads as much as is intact into `lines`, which starts as all zeros. Returns 0 or -ENOMEM. */
int pfl_lines_read(struct pfl_lines *lines, const struct pfl_line_sections *sections,
                   uint64_t offset);

/* Likewise, only its list of files. */
int pfl_lines_read_files(struct pfl_lines *lines, const struct pfl_line_sections *sections,
                         uint64_t offset);

/* Like the first, but it keeps every row, with its discriminator. */
int pfl_lines_read_discriminators(struct pfl_lines *lines, const struct pfl_line_sections *sections,
                                  uint64_t offset);
void pfl_lines_free(struct pfl_lines *lines);

/* The row that covers `address`, or NULL. */
const struct pfl_line_row *pfl_lines_find(const struct pfl_lines *lines, uint64_t address);

#endif
