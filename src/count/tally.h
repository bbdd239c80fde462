/* From what the kernel counted to what it means: scaled, flagged and summed. */
#ifndef PFL_COUNT_TALLY_H
#define PFL_COUNT_TALLY_H

#include "event/spec.h"

#include <perflet/counters.h>

/* The flags that hold for an event whatever it counts; EXCLUDED holds only while it is 0. */
uint32_t pfl_tally_traits(const struct pfl_spec *spec);

/*
 * Sets the value and the flags of a part from its raw count and times. `covered` is how long it was
 * counting, or was on a core type that it does not count on.
 */
void pfl_tally_judge(struct perflet_count *part, uint64_t covered, uint32_t traits);

void pfl_tally_sum(struct perflet_count *sum, const struct perflet_count *parts, size_t count);

/* Does all of that for a lone part that has counted `raw`, and run the whole `time`. */
static inline void pfl_tally_take_whole(struct perflet_count *sum, struct perflet_count *part,
                                        uint64_t raw, uint64_t time, uint32_t traits)
{
    sum->value = sum->raw = part->value = part->raw = raw;
    sum->time_enabled = sum->time_running = part->time_enabled = part->time_running = time;
    sum->flags = part->flags = traits & ~((uint32_t)(raw != 0) * PERFLET_COUNT_EXCLUDED);
}

#endif
