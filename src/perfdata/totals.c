#include "perfdata/totals.h"

void pfl_totals_save(const struct pfl_totals *totals, struct pfl_buffer *out)
{
    size_t start = pfl_trailer_begin_section(out, PFL_TRAILER_TOTALS);
    pfl_buffer_uleb(out, totals->end);
    pfl_buffer_uleb(out, totals->cpu_time.used);
    pfl_buffer_uleb(out, totals->cpu_time.unsampled);
    pfl_buffer_uleb(out, totals->cpu_time.cause);
    pfl_buffer_uleb(out, totals->notices.lines.entries.count);
    pfl_vector_each (line, &totals->notices.lines.entries)
        pfl_buffer_string(out, line->bytes);
    pfl_trailer_end_section(out, start);
}

void pfl_totals_restore(struct pfl_totals *totals, struct pfl_cursor section)
{
    totals->end = pfl_cursor_uleb(&section);
    totals->cpu_time.used = pfl_cursor_uleb(&section);
    totals->cpu_time.unsampled = pfl_cursor_uleb(&section);
    totals->cpu_time.cause = pfl_cursor_uleb(&section);
    for (uint64_t left = pfl_cursor_uleb(&section); left && pfl_cursor_left(&section); left--)
        pfl_notices_add(&totals->notices, "%s", pfl_cursor_string(&section));
}
