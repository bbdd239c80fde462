/*
 * Tells a real change in a cost from the noise of sampling and of the machine.
 *
 * Most functions are the same in both runs, so the ratio that they have in common is the ratio of
 * the machines' speeds. But it may also mean that they were all called less or more often. So a
 * cost has really changed only if it differs both from its old value and from its old value times
 * that ratio. A common ratio that no machine would explain is itself a change.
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

static inline void pfl_cost_add(struct pfl_cost *sum, const struct pfl_cost *cost)
{
    for (int run = 0; run < 2; run++) {
        sum->weight[run] += cost->weight[run];
        sum->squares[run] += cost->squares[run];
    }
}

/* The caller sets the first three. */
struct pfl_noise {
    struct pfl_cost whole;
    bool shares_only;
    bool is_steady; /* the event counts work, which the machine's speed does not change */

    double scatter;        /* how much a cost varies beyond sampling, as a fraction of it */
    double common_ratio;   /* of the new cost to the old, in most functions */
    bool is_work_changed;  /* that ratio is too far from 1 to be the machine's */
    double slowness;       /* of the new machine against the old: that ratio, or else 1 */
    double slowness_error; /* its standard deviation, as a fraction of it */
};

struct pfl_change_verdict {
    double score;  /* in standard deviations; positive for growth */
    double noise;  /* the smallest change in weight that would be real */
    double change; /* in weight, as it would be on the old machine */
    double sure;   /* the same if it is real, and else 0 */
};

/* Learns the scatter and the slowness from the functions' own costs. Returns 0 or -ENOMEM. */
int pfl_noise_learn(struct pfl_noise *noise, const struct pfl_cost *costs, size_t count);

/* Whether a cost has enough samples that it could be judged real. */
bool pfl_noise_can_judge(const struct pfl_noise *noise, const struct pfl_cost *cost);

/* The score that chance will hardly give to any of so many costs. */
double pfl_noise_bar(size_t costs);

struct pfl_change_verdict pfl_noise_judge(const struct pfl_noise *noise,
                                          const struct pfl_cost *cost, double bar);

#endif
