/* What a recorder knows only at the end, as the trailer stores it. A field that is absent is 0. */
#ifndef PFL_PERFDATA_TOTALS_H
#define PFL_PERFDATA_TOTALS_H

#include "perfdata/trailer.h"

struct pfl_totals {
    uint64_t end; /* of the recording, in seconds since 1970 */
};

static inline void pfl_totals_save(const struct pfl_totals *totals, struct pfl_buffer *out)
{
    size_t start = pfl_trailer_begin_section(out, PFL_TRAILER_TOTALS);
    pfl_buffer_uleb(out, totals->end);
    pfl_trailer_end_section(out, start);
}

static inline void pfl_totals_restore(struct pfl_totals *totals, struct pfl_cursor section)
{
    totals->end = pfl_cursor_uleb(&section);
}

#endif
