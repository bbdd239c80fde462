/* The samples of a view, thread by thread and in order of time. */
#ifndef PFL_QUERY_TRACKS_H
#define PFL_QUERY_TRACKS_H

#include "profile/moments.h"
#include "query/view.h"

struct pfl_track {
    uint32_t pid, tid;
    const char *comm; /* the last that it had */
    uint64_t weight;
    PFL_VECTOR(struct pfl_moment) moments; /* never empty */
};

typedef PFL_VECTOR(struct pfl_track) pfl_tracks;

/* The heaviest comes first. Returns 0 or -ENOMEM, and needs freeing either way. */
int pfl_tracks_collect(const struct pfl_view *view, pfl_tracks *tracks);
void pfl_tracks_free(pfl_tracks *tracks);

/* 0 if the view's measure does not count the sample. */
uint64_t pfl_moment_weight(const struct pfl_view *view, const struct pfl_moment *moment);

#endif
