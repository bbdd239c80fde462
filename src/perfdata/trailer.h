/* The sections that perflet stores after perf's last one. docs/format.md has the layout. */
#ifndef PFL_PERFDATA_TRAILER_H
#define PFL_PERFDATA_TRAILER_H

#include "base/buffer.h"
#include "base/cursor.h"

enum pfl_trailer_kind {
    PFL_TRAILER_NAMES = 1,
    PFL_TRAILER_REUSES = 2,
    PFL_TRAILER_IMAGE = 3,
    PFL_TRAILER_SIGNATURES = 4,
    PFL_TRAILER_COMMAND_LINES = 5,
    PFL_TRAILER_TOTALS = 6,
};

/* To write one: sections, each between these two, into an empty buffer; then the footer. */
size_t pfl_trailer_begin_section(struct pfl_buffer *out, uint32_t kind);
void pfl_trailer_end_section(struct pfl_buffer *out, size_t start);
void pfl_trailer_put_footer(struct pfl_buffer *out);

struct pfl_trailer {
    struct pfl_cursor sections; /* those not taken yet; `failed` if they are malformed */
    size_t offset;              /* where it begins; the file's size if it has none that is valid */
    bool is_swapped;
};

/*
 * Finds the trailer of a whole file. Returns 0 also if it has none, -EBADMSG if it is damaged, or
 * -EOPNOTSUPP if it is from a later version. It is then empty.
 */
int pfl_trailer_open(struct pfl_trailer *trailer, struct pfl_cursor file);

/* Takes the next section. False at the end. */
bool pfl_trailer_next(struct pfl_trailer *trailer, uint32_t *kind, struct pfl_cursor *section);

#endif
