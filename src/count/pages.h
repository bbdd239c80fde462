/* The kernel's pages for reading a thread's own counters directly. */
#ifndef PFL_COUNT_PAGES_H
#define PFL_COUNT_PAGES_H

#include "count/direct.h"
#include "event/set.h"

#include <pthread.h>

/* All zeros stands for none. */
struct pfl_pages {
    const volatile struct perf_event_mmap_page **by_event; /* NULL for those without */
    size_t count;
    /* In a page that a fork wipes, since the child has neither the mappings nor the counters. */
    pthread_t *owner;
};

/* Before opening: asks for direct reads where the kernel wants to be asked. */
void pfl_pages_request(struct perflet_events *set);

/* After opening. A page that cannot be had only means read(). */
void pfl_pages_map(struct pfl_pages *pages, struct perflet_events *set);
void pfl_pages_unmap(struct pfl_pages *pages);

/* Like pfl_direct_read(), for the group of `count` events from `leader` on. */
bool pfl_pages_read(const struct pfl_pages *pages, size_t leader, size_t count,
                    struct pfl_reading *reading);

#endif
