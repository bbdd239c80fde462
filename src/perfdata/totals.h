/* What a recorder knows only at the end, as the trailer stores it. */
#ifndef PFL_PERFDATA_TOTALS_H
#define PFL_PERFDATA_TOTALS_H

#include "base/notices.h"
#include "perfdata/trailer.h"

/* As in perflet_sampler_totals. */
struct pfl_cpu_time {
    uint64_t used, unsampled, cause;
};

/* All zeros is what a recording without them has. */
struct pfl_totals {
    uint64_t end; /* of the recording, in seconds since 1970 */
    struct pfl_cpu_time cpu_time;
    struct pfl_notices notices; /* on what was given up while recording */
};

void pfl_totals_save(const struct pfl_totals *totals, struct pfl_buffer *out);
void pfl_totals_restore(struct pfl_totals *totals, struct pfl_cursor section);

#endif
