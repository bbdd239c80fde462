/*
 * Tells when a long wait is over. A wait comes in pieces, of which none says that it is the last,
 * so its end shows only in the thread's next sample. A thread that waits for ever is never told of.
 */
#ifndef PFL_RECORDER_LONG_WAITS_H
#define PFL_RECORDER_LONG_WAITS_H

#include "sample/sample.h"

/* Starts as all zeros but for the first. */
struct pfl_long_waits {
    uint64_t least;              /* nanoseconds */
    struct pfl_map starts, ends; /* of each thread's last wait */
};

struct pfl_long_wait {
    uint64_t start, end; /* both 0 for none */
};

/*
 * Follows a record, with its sample if it is one. Stores the long wait of its thread that it shows
 * to be over. Returns 0 or -ENOMEM.
 */
int pfl_long_waits_take(struct pfl_long_waits *waits, const struct perflet_record *record,
                        const struct pfl_sample *sample, struct pfl_long_wait *over);
void pfl_long_waits_free(struct pfl_long_waits *waits);

#endif
