/*
 * Fair samples of tasks that live less than a period.
 *
 * A clock here is cpu-clock, task-clock or cycles, sampled at a frequency.
 *
 * The kernel starts an inherited clock at a whole period in each new task, so a task's last,
 * partial period is never sampled. The sampled clock therefore gets a hidden twin in its group, up
 * to ten times as fast, which runs only while tasks end often. Meanwhile the clock's own samples
 * are discarded, and a random one of every ten of the twin's is delivered in their place, with the
 * clock's period and id. So the reader sees the same rate and the same weights throughout.
 */
#ifndef PFL_RING_FAST_CLOCK_H
#define PFL_RING_FAST_CLOCK_H

#include "ring/merge.h"
#include "ring/plan.h"

/* The hidden events at one place; -1 where there is none. */
struct pfl_twin {
    int fd;
    int exits_fd; /* reports exits, if no event of the caller does */
};

struct pfl_fast_lane {
    uint64_t switch_position; /* records before it were written before the last switch */
    uint32_t seen, chosen;    /* positions in the present run of `ratio` samples */
};

/* All zeros is one that does nothing. */
struct pfl_fast_clock {
    uint32_t ratio;                /* of the two periods; 0 if there is no twin */
    size_t first_event, end_event; /* the sampled clock: on a hybrid CPU, one for each core type */
    uint64_t period, fast_period;  /* of delivered samples, and of the twin */
    PFL_VECTOR(struct pfl_twin) twins; /* by place */
    struct pfl_map public_ids;         /* from a hidden event's id to the clock's at that place */
    struct pfl_fast_lane *lanes;
    uint64_t *scratch; /* room for a record */
    bool hides_tasks;  /* FORK and EXIT records were not asked for */
    bool is_on, was_on;
    uint64_t demand;  /* for how long the twin should still run, in the unit of the periods */
    uint32_t repeats; /* of the last switch, still to be made */
    uint64_t random;
};

/* Follows pfl_set_request.places_changed. Where a twin cannot be opened there is none at all. */
void pfl_fast_clock_open(struct pfl_fast_clock *clock, const struct perflet_events *set,
                         size_t first_place, const struct pfl_plan *plan);

/* Directs the twins to the rings, once those are mapped. Returns 0 or -ENOMEM. */
int pfl_fast_clock_connect(struct pfl_fast_clock *clock, const struct perflet_events *set,
                           struct pfl_demux *demux, size_t lane_count);
void pfl_fast_clock_free(struct pfl_fast_clock *clock);

/* Takes note of the record at a position in a lane, and returns whether the reader gets it. */
bool pfl_fast_clock_admit(struct pfl_fast_clock *clock, size_t lane, uint64_t position,
                          const struct perflet_record *record);

/* Replaces a record of a hidden event by a copy that the sampled clock could have written. */
int pfl_fast_clock_relabel(struct pfl_fast_clock *clock, struct pfl_ring *ring,
                           struct pfl_demux *demux, struct perflet_record **record,
                           struct perflet_error *error);

/* Starts or stops the twin as the records so far call for. Only between two rounds. */
void pfl_fast_clock_steer(struct pfl_fast_clock *clock, const struct perflet_events *set,
                          const struct pfl_merge *merge);

#endif
