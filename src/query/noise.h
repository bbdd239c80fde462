/*
 * Tells a real change in some cost from the noise of sampling and of the machine.
 *
 * A busy machine makes everything slower, which changes times but not shares. One slower function
 * changes every share, but only its own time. So a change is real only if time and share both
 * moved the same way, each by more than chance would move one of all the costs that are tested.
 */
#ifndef PFL_QUERY_NOISE_H
#define PFL_QUERY_NOISE_H

#include <stdbool.h>
#include <stddef.h>

/* What was sampled of one thing, in the old run and in the new. */
struct pfl_cost {
    double weight[2];
    double squares[2]; /* the sum of its samples' squared weights */
};

struct pfl_noise {
    struct pfl_cost whole;
    bool shares_only;
    bool is_steady; /* the event counts work, which a busy machine does not change */
    double scatter; /* how much costs differ between runs beyond sampling, as a fraction of them */
    double bar;     /* the standard deviations that a real change exceeds */
};

struct pfl_change_verdict {
    double score; /* in standard deviations; positive for growth */
    double noise; /* the change in weight that the bar stands for */
    double sure;  /* the change in weight, without what all code shares; 0 unless it is real */
};

/* Sets the scatter and the bar from the costs that are to be judged, most of which are the same. */
void pfl_noise_learn(struct pfl_noise *noise, const struct pfl_cost *costs, size_t count);

/* The more costs are judged, the further off the worst of them is by chance. */
void pfl_noise_raise_bar(struct pfl_noise *noise, const struct pfl_cost *costs, size_t count);

struct pfl_change_verdict pfl_noise_judge(const struct pfl_noise *noise,
                                          const struct pfl_cost *cost);

/* Likewise for the whole, which has no share to go by and so gets a wide margin. */
struct pfl_change_verdict pfl_noise_judge_whole(const struct pfl_noise *noise);

#endif
