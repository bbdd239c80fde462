/* The options of `record` for what only a PMU can sample: branches, loads and stores. */
#ifndef CLI_RECORD_RECORD_HARDWARE_H
#define CLI_RECORD_RECORD_HARDWARE_H

#include "common/event_choice.h"

/* The PERF_SAMPLE_BRANCH_* bits for a list as in perf's -j. Exits on a mistake. */
uint64_t record_parse_branches(char *list);

/*
 * Adds this machine's events for "loads", "stores", or both for NULL, and returns the PERF_SAMPLE_*
 * bits that go with them. Exits on a mistake, or if there are none.
 */
uint64_t record_choose_accesses(const char *kind, struct event_choice *events);

#endif
