/* What the name of a frame tells about a wait. */
#ifndef PFL_QUERY_WAITS_NAMES_H
#define PFL_QUERY_WAITS_NAMES_H

#include "perfdata/status.h"

/* Of the frames of a stack, those of the highest rank say best where it waited. */
enum pfl_frame_rank {
    PFL_RANK_SCHEDULER,
    PFL_RANK_KERNEL,
    PFL_RANK_LIBRARY, /* the C library, or that of a compiled language */
    PFL_RANK_PROGRAM,
    PFL_RANK_LANGUAGE_LIBRARY,
    PFL_RANK_LANGUAGE,
};

/* Of two clues, the one with the lower `order` decides. */
struct pfl_wait_clue {
    uint8_t order;
    uint8_t kind; /* an enum pfl_wait_kind */
};

#define PFL_NO_CLUE ((struct pfl_wait_clue){UINT8_MAX, PFL_WAIT_UNKNOWN})

enum pfl_frame_rank pfl_frame_rank_of(const struct perflet_frame *frame);
struct pfl_wait_clue pfl_wait_clue_of_frame(const struct perflet_frame *frame);

/* For the kind that a recording gives, which may be unknown to this version. */
struct pfl_wait_clue pfl_wait_clue_of_call(uint8_t kind);

const char *pfl_wait_kind_name(enum pfl_wait_kind kind);

#endif
