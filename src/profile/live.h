/*
 * A profile of the last moments of a recording that is under way. One thread puts records in, and
 * another takes snapshots. The two share only those bytes, so naming never holds up the rings.
 */
#ifndef PFL_PROFILE_LIVE_H
#define PFL_PROFILE_LIVE_H

#include <perflet/profile.h>

struct pfl_live;

/* The events must outlive it, and their samples have status words. Returns 0 or a negative errno.
 */
int pfl_live_open(const struct perflet_event *events, size_t count, const char *debug_directories,
                  struct pfl_live **live);
void pfl_live_close(struct pfl_live *live);

/* Takes an encoded record. Returns 0 or -ENOMEM. */
int pfl_live_put(struct pfl_live *live, const struct perf_event_header *record);

/* As perflet_recorder_snapshot(). */
int pfl_live_snapshot(struct pfl_live *live, uint64_t window, uint32_t flags,
                      struct perflet_profile **profile, struct perflet_error *error);

#endif
