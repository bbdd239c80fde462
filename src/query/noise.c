#include "query/noise.h"

#include "base/macros.h"
#include "base/vector.h"

#include <errno.h>
#include <math.h>

#define FALSE_ALARMS 0.005 /* the chance of any in a comparison */

#define LEAST_SCATTER 0.01
#define UNSEEN_SCATTER 0.02 /* what one function alone may have without showing it */
#define USUAL_SCATTER 0.05  /* more needs evidence from several functions */
#define MOST_SCATTER 0.25
#define UNEVENNESS 0.4 /* of a change in the machine's speed: some code feels it more */

/*
 * The slowness that a machine can explain. The range is lopsided, because to take more work for a
 * slower machine hides a regression, while the opposite mistake only hides an improvement.
 */
#define SLOWEST 1.25
#define SLOWEST_IF_STEADY 1.02
#define FASTEST 0.55
#define DEVIATIONS_IN_RANGE 3.5

/* These are in squared standard deviations. */
#define CHANGE_PENALTY 9.0 /* for assuming that one function has changed */
#define FASTER_PENALTY 8.0 /* for assuming another, faster machine */
#define WORK_PENALTY 22.0  /* for assuming that the amount of all work has */

enum {
    TESTABLE_SAMPLES = 10, /* in both runs together; fewer can never pass the bar */
    WITNESS_SAMPLES = 60,
    WITNESSES_OF_SCATTER = 5,
    STEPS_PER_UNIT = 500, /* in the search for the logarithm of the common ratio */
    MOST_STEPS = 1500,
};

/* A function that is sampled well in both runs. */
struct witness {
    double change;   /* the logarithm of the new cost over the old */
    double variance; /* of that, from sampling */
};

typedef PFL_VECTOR(struct witness) witness_list;

/* The weight of a typical sample. */
static double sample_weight(const struct pfl_noise *noise, const struct pfl_cost *cost, int run)
{
    cost = cost->weight[run] > 0 ? cost : &noise->whole;
    return cost->squares[run] / cost->weight[run];
}

static double samples_in(const struct pfl_noise *noise, const struct pfl_cost *cost)
{
    return cost->weight[0] / sample_weight(noise, cost, 0) +
           cost->weight[1] / sample_weight(noise, cost, 1);
}

/* Of the difference between the old cost and the new one divided by `ratio`, if they are equal. */
static double deviation(const struct pfl_noise *noise, const struct pfl_cost *cost, double ratio,
                        double scatter)
{
    double mean = (cost->weight[0] + cost->weight[1] / ratio) / 2;
    double samples = sample_weight(noise, cost, 0) + sample_weight(noise, cost, 1) / ratio;
    return sqrt(mean * samples + scatter * mean * scatter * mean);
}

static bool is_witness(const struct pfl_noise *noise, const struct pfl_cost *cost)
{
    return cost->weight[0] > 0 && cost->weight[1] > 0 && samples_in(noise, cost) >= WITNESS_SAMPLES;
}

static bool add_witness(witness_list *witnesses, const struct pfl_cost *cost)
{
    struct witness witness = {log(cost->weight[1] / cost->weight[0]), 0};
    for (int run = 0; run < 2; run++)
        witness.variance += cost->squares[run] / cost->weight[run] / cost->weight[run];
    return pfl_vector_push(witnesses, witness);
}

/* The functions that have too few samples count as one more. */
static bool find_witnesses(const struct pfl_noise *noise, const struct pfl_cost *costs,
                           size_t count, witness_list *witnesses)
{
    struct pfl_cost rest = {0};
    for (size_t i = 0; i < count; i++) {
        if (!is_witness(noise, &costs[i]))
            pfl_cost_add(&rest, &costs[i]);
        else if (!add_witness(witnesses, &costs[i]))
            return false;
    }
    return !is_witness(noise, &rest) || add_witness(witnesses, &rest);
}

static int compare_witnesses(const void *left, const void *right)
{
    return PFL_COMPARE(((const struct witness *)left)->change,
                       ((const struct witness *)right)->change);
}

static double squared_score(const struct witness *witness, double change, double scatter)
{
    double distance = witness->change - change;
    return distance * distance / (witness->variance + scatter * scatter);
}

/* The sum of the squared scores, with a limit on each, since any witness may really have changed.
 */
static double misfit(const witness_list *witnesses, double change, double scatter)
{
    double sum = 0;
    pfl_vector_each (witness, witnesses)
        sum += fmin(squared_score(witness, change, scatter), CHANGE_PENALTY);
    return sum;
}

/* Twice the negative logarithm of the likelihood. */
static double scatter_misfit(const witness_list *witnesses, double change, double scatter)
{
    double sum =
        fmin(pow(scatter / USUAL_SCATTER, 2), CHANGE_PENALTY) + misfit(witnesses, change, scatter);
    pfl_vector_each (witness, witnesses)
        sum += log(witness->variance + scatter * scatter);
    return sum;
}

static void learn_scatter(struct pfl_noise *noise, witness_list *witnesses)
{
    noise->scatter = LEAST_SCATTER;
    if (!noise->is_steady)
        noise->scatter += UNSEEN_SCATTER / sqrt(fmax((double)witnesses->count, 1));
    if (witnesses->count < WITNESSES_OF_SCATTER)
        return;
    pfl_vector_sort(witnesses, compare_witnesses);
    double median = witnesses->items[witnesses->count / 2].change;
    double scatter = noise->scatter;
    double least = scatter_misfit(witnesses, median, scatter);
    while ((scatter *= 1.1) < MOST_SCATTER) {
        double sum = scatter_misfit(witnesses, median, scatter);
        noise->scatter = sum < least ? scatter : noise->scatter;
        least = fmin(least, sum);
    }
}

/* The logarithm of the most that a machine can explain, in the direction of `change`. */
static double machine_range(const struct pfl_noise *noise, double change, size_t witnesses)
{
    if (noise->is_steady)
        return log(SLOWEST_IF_STEADY);
    return change < 0 && witnesses > 1 ? -log(FASTEST) : log(SLOWEST);
}

/* How unlikely it is that `change` is the common one, as a sum of squared scores. */
static double slowness_misfit(const struct pfl_noise *noise, const witness_list *witnesses,
                              double change)
{
    double score = DEVIATIONS_IN_RANGE * change / machine_range(noise, 0, 0);
    bool may_be_faster = change < 0 && -change < machine_range(noise, change, witnesses->count);
    return fmin(score * score, may_be_faster ? FASTER_PENALTY : WORK_PENALTY) +
           misfit(witnesses, change, noise->scatter);
}

static void learn_slowness(struct pfl_noise *noise, const witness_list *witnesses)
{
    double common = 0;
    double least = INFINITY;
    for (int step = -MOST_STEPS; step <= MOST_STEPS; step++) {
        double sum = slowness_misfit(noise, witnesses, (double)step / STEPS_PER_UNIT);
        common = sum < least ? (double)step / STEPS_PER_UNIT : common;
        least = fmin(least, sum);
    }

    /* This is how well the slowness is known without any witness. Each that agrees adds to it. */
    double blind_error = machine_range(noise, 0, 0) / DEVIATIONS_IN_RANGE;
    double precision = 1 / (blind_error * blind_error);
    pfl_vector_each (witness, witnesses)
        if (squared_score(witness, common, noise->scatter) < CHANGE_PENALTY)
            precision += 1 / (witness->variance + noise->scatter * noise->scatter);
    double error = 1 / sqrt(precision);

    noise->common_ratio = exp(common);
    noise->is_work_changed = fabs(common) - error > machine_range(noise, common, witnesses->count);
    noise->slowness = noise->is_work_changed ? 1 : noise->common_ratio;
    noise->slowness_error = noise->is_work_changed ? blind_error : error;
}

int pfl_noise_learn(struct pfl_noise *noise, const struct pfl_cost *costs, size_t count)
{
    witness_list witnesses = {0};
    bool fits = find_witnesses(noise, costs, count, &witnesses);
    if (fits) {
        learn_scatter(noise, &witnesses);
        learn_slowness(noise, &witnesses);
    }
    pfl_vector_free(&witnesses);
    return fits ? 0 : -ENOMEM;
}

bool pfl_noise_can_judge(const struct pfl_noise *noise, const struct pfl_cost *cost)
{
    return samples_in(noise, cost) >= TESTABLE_SAMPLES;
}

double pfl_noise_bar(size_t costs)
{
    int twentieths = 0;
    while (erfc(twentieths / 20.0 / M_SQRT2) * (double)PFL_MAX(costs, 1) > FALSE_ALARMS)
        twentieths++;
    return twentieths / 20.0;
}

static struct pfl_change_verdict judge_share(const struct pfl_noise *noise,
                                             const struct pfl_cost *cost, double bar)
{
    const double *whole = noise->whole.weight;
    double shares[] = {cost->weight[0] / whole[0], cost->weight[1] / whole[1]};
    double share = (shares[0] + shares[1]) / 2;
    double sampling = 0;
    for (int run = 0; run < 2; run++) /* the rest of the run is sampled too */
        sampling += ((1 - share) * sample_weight(noise, cost, run) +
                     share * sample_weight(noise, &noise->whole, run)) /
                    whole[run];
    double spread = share * (1 - share);
    if (spread <= 0)
        return (struct pfl_change_verdict){0};
    double error = hypot(sqrt(spread * sampling), noise->scatter * spread) * whole[0];
    double change = (shares[1] - shares[0]) * whole[0];
    return (struct pfl_change_verdict){change / error, bar * error, change, 0};
}

static struct pfl_change_verdict judge_amount(const struct pfl_noise *noise,
                                              const struct pfl_cost *cost, double bar)
{
    double scatter = noise->scatter;
    if (noise->is_work_changed) /* then the whole has changed, however its parts scatter */
        scatter *= 1 - cost->weight[1] / noise->whole.weight[1];
    double unevenness = UNEVENNESS * fmin(fabs(log(noise->slowness)), log(SLOWEST));
    double error = deviation(noise, cost, noise->slowness,
                             hypot(fmax(scatter, unevenness), noise->slowness_error));
    double change = cost->weight[1] / noise->slowness - cost->weight[0];

    double corrected = change / error;
    double measured =
        (cost->weight[1] - cost->weight[0]) / deviation(noise, cost, 1, LEAST_SCATTER);
    double weaker = fabs(corrected) < fabs(measured) ? corrected : measured;
    return (struct pfl_change_verdict){corrected * measured > 0 ? weaker : 0, bar * error, change,
                                       0};
}

struct pfl_change_verdict pfl_noise_judge(const struct pfl_noise *noise,
                                          const struct pfl_cost *cost, double bar)
{
    if (cost->weight[0] <= 0 && cost->weight[1] <= 0)
        return (struct pfl_change_verdict){0};
    struct pfl_change_verdict verdict =
        noise->shares_only ? judge_share(noise, cost, bar) : judge_amount(noise, cost, bar);
    verdict.sure = fabs(verdict.score) > bar ? verdict.change : 0;
    return verdict;
}
