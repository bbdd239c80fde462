/* The sink that gives samples to the library's caller one by one, with their stacks named. */
#ifndef PFL_SINK_NAMED_H
#define PFL_SINK_NAMED_H

#include "profile/caveats.h"
#include "sample/group_members.h"
#include "sink/places.h"
#include "sink/sink.h"

struct pfl_named_sink {
    struct pfl_sink sink;
    bool skips_stacks;
    struct pfl_caveats caveats; /* of all that it has taken */
    uint64_t lost;              /* since the last sample that it gave */

    struct pfl_sample taken; /* its record is NULL if there is none */
    struct pfl_members members;
    struct pfl_member member;
    struct perflet_record member_record;
    struct perflet_named_sample sample;
    const struct perflet_place *stack[PFL_DEEPEST_STACK];
    struct pfl_place_table places;
};

/* `sink` is all zeros. The events and the cache, which may be NULL, must outlive it. */
void pfl_named_sink_init(struct pfl_named_sink *sink, const struct perflet_event *events,
                         size_t count, struct pfl_name_cache *names);
void pfl_named_sink_free(struct pfl_named_sink *sink);

/*
 * Puts the next sample that the last one taken stands for into `sink->sample`. Returns 1; 0 if it
 * must take another; or -ENOMEM.
 */
int pfl_named_sink_next(struct pfl_named_sink *sink);

/* The place of a frame of the last sample. NULL without memory. */
const struct perflet_place *pfl_named_sink_place(struct pfl_named_sink *sink,
                                                 struct pfl_code_address frame);

#endif
