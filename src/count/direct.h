/* Reads a thread's own hardware counters from the processor, by the kernel's page for each. */
#ifndef PFL_COUNT_DIRECT_H
#define PFL_COUNT_DIRECT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What read() gives for a group. */
struct pfl_reading {
    uint64_t nr, time_enabled, time_running;
    uint64_t values[];
};

struct pfl_processor {
    uint64_t (*read_counter)(uint32_t index);
    uint64_t (*read_cycles)(void); /* of the clock that the page's times go by */
};

/* NULL where perflet has no code for the processor. */
extern const struct pfl_processor *const pfl_this_processor;

/*
 * Reads a group from its members' pages, all within one stay on the CPU. False if it must go to
 * read() instead: it is not on the hardware now, or the kernel does not allow this.
 */
bool pfl_direct_read(const struct pfl_processor *processor,
                     const volatile struct perf_event_mmap_page *const *pages, size_t count,
                     struct pfl_reading *reading);

#endif
