/*
 * The kernel's ioctls on the events of perflet_counters_events() or perflet_sampler_events(). Each
 * applies to the event at `index` on all its threads and CPUs.
 *
 * The other three are built in: ID fills in perflet_event.ids, SET_OUTPUT makes a sampler's events
 * share rings, and PAUSE_OUTPUT is perflet_sampler_pause().
 */
#ifndef PERFLET_CONTROL_H
#define PERFLET_CONTROL_H

#include <perflet/event.h>

#define PERFLET_ALL_EVENTS SIZE_MAX

/* A member of a group runs only while its leader is enabled too. */
PERFLET_API int perflet_events_enable(struct perflet_events *events, size_t index,
                                      struct perflet_error *error);
PERFLET_API int perflet_events_disable(struct perflet_events *events, size_t index,
                                       struct perflet_error *error);

/* Sets the kernel's count to zero, but not its times. */
PERFLET_API int perflet_events_reset(struct perflet_events *events, size_t index,
                                     struct perflet_error *error);

/* Enables a sampling event for so many more samples. Not for targets that are inherited. */
PERFLET_API int perflet_events_refresh(struct perflet_events *events, size_t index, int samples,
                                       struct perflet_error *error);

/* Changes the period, or the frequency of an event that has one. */
PERFLET_API int perflet_events_set_period(struct perflet_events *events, size_t index,
                                          uint64_t period, struct perflet_error *error);

/* A tracepoint's filter, such as "fd == 1", or the address filter of a tracing PMU. */
PERFLET_API int perflet_events_set_filter(struct perflet_events *events, size_t index,
                                          const char *filter, struct perflet_error *error);

/* Attaches a BPF program, which drops each sample for which it returns 0. */
PERFLET_API int perflet_events_set_bpf(struct perflet_events *events, size_t index, int program_fd,
                                       struct perflet_error *error);

/* Stores the ids of the programs on a tracepoint or a probe, and returns how many there are. */
PERFLET_API int perflet_events_query_bpf(struct perflet_events *events, size_t index, uint32_t *ids,
                                         size_t capacity, struct perflet_error *error);

/* Moves a breakpoint to where `name`, such as "mem:0x1000/4:w", says. That enables it. */
PERFLET_API int perflet_events_modify(struct perflet_events *events, size_t index, const char *name,
                                      struct perflet_error *error);

/*
 * One of the `id_count` descriptors behind an event, as for a BPF map, or -ENOENT past the last.
 * It belongs to the list.
 */
PERFLET_API int perflet_events_fd(const struct perflet_events *events, size_t index, size_t which);

#endif
