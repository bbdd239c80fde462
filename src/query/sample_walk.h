/* The samples of a recording that pass a report's filters, one by one and without their stacks. */
#ifndef PFL_QUERY_SAMPLE_WALK_H
#define PFL_QUERY_SAMPLE_WALK_H

#include "query/word_list.h"
#include "reading/samples.h"

#include <perflet/report.h>

/* Starts as all zeros but for the first group. */
struct pfl_sample_walk {
    struct perflet_profile_options reading;
    struct perflet_report_options options;
    struct perflet_error *error;

    struct perflet_reader *reader;
    struct perflet_samples *samples;
    struct pfl_notices notices; /* of the report itself */
    struct pfl_arena arena;

    bool *is_chosen; /* for each event */
    uint64_t origin; /* the time of the first record */
    struct pfl_map pids, tids;
    pfl_word_list comms, binaries, symbols;
};

/* It needs freeing after a failure too. */
int pfl_sample_walk_open(struct pfl_sample_walk *walk, const char *path);
void pfl_sample_walk_free(struct pfl_sample_walk *walk);

/* Keeps only the chosen events that `suits` accepts. False, and no change, if there is none. */
bool pfl_sample_walk_narrow(struct pfl_sample_walk *walk,
                            bool (*suits)(const struct perflet_event *event));

/*
 * Returns 1 and the next sample of a chosen event, time and thread, or any record that is no
 * sample; or 0 at the end.
 */
int pfl_sample_walk_next(struct pfl_sample_walk *walk, const struct perflet_named_sample **sample);

/* The place of an address of code in the last sample. NULL without memory. */
const struct perflet_place *pfl_sample_walk_place(struct pfl_sample_walk *walk, uint64_t address);

/* Whether the filters on binaries and functions accept a place. */
bool pfl_sample_walk_accepts(const struct pfl_sample_walk *walk, const struct perflet_place *place);

static inline const struct perf_event_attr *pfl_sample_walk_attr(const struct pfl_sample_walk *walk,
                                                                 size_t event)
{
    return walk->reader->events.items[event].attr;
}

#endif
