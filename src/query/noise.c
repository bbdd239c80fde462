#include "query/noise.h"

#include <math.h>

#define FALSE_ALARMS 0.005 /* the chance of any in a comparison */
#define LEAST_SCATTER 0.01
#define MOST_SCATTER 0.25
#define MACHINE_DRIFT 0.25 /* of the whole, between runs of one program on a shared machine */
#define UNEVENNESS 0.4     /* of a change in the machine's speed: some code feels it more */
#define STEADY_DRIFT 0.02
#define MEDIAN_SCORE 0.6745 /* of a normal distribution */

enum {
    TESTABLE_SAMPLES = 10, /* in both runs together; fewer can never pass the bar */
    TELLING_SAMPLES = 60,
    TELLING_COSTS = 5,
};

static double mean_of(const double pair[2])
{
    return (pair[0] + pair[1]) / 2;
}

/* The weight of a typical sample. */
static double grain(const struct pfl_noise *noise, const struct pfl_cost *cost, int run)
{
    cost = cost->weight[run] > 0 ? cost : &noise->whole;
    return cost->squares[run] / cost->weight[run];
}

static double samples_in(const struct pfl_noise *noise, const struct pfl_cost *cost)
{
    return cost->weight[0] / grain(noise, cost, 0) + cost->weight[1] / grain(noise, cost, 1);
}

static double weight_deviation(const struct pfl_noise *noise, const struct pfl_cost *cost)
{
    double mean = mean_of(cost->weight);
    return hypot(sqrt(mean * (grain(noise, cost, 0) + grain(noise, cost, 1))),
                 noise->scatter * mean);
}

static double share_score(const struct pfl_noise *noise, const struct pfl_cost *cost)
{
    const double *whole = noise->whole.weight;
    double shares[] = {cost->weight[0] / whole[0], cost->weight[1] / whole[1]};
    double share = mean_of(shares);
    double sampling = 0;
    for (int run = 0; run < 2; run++) /* the rest of the run is sampled too */
        sampling +=
            ((1 - share) * grain(noise, cost, run) + share * grain(noise, &noise->whole, run)) /
            whole[run];
    double spread = share * (1 - share);
    return spread > 0
               ? (shares[1] - shares[0]) / hypot(sqrt(spread * sampling), noise->scatter * spread)
               : 0;
}

/* A cost that came or went says nothing about noise. */
static bool is_telling(const struct pfl_noise *noise, const struct pfl_cost *cost)
{
    return cost->weight[0] > 0 && cost->weight[1] > 0 && samples_in(noise, cost) >= TELLING_SAMPLES;
}

/* The median factor from old to new. Unlike that of the whole, a few real changes do not move it.
 */
static double usual_ratio(const struct pfl_noise *noise, const struct pfl_cost *costs, size_t count)
{
    double low = 1e-6;
    double high = 1e6;
    while (high > low * 1.001) {
        double middle = sqrt(low * high);
        long balance = 0;
        for (size_t i = 0; i < count; i++)
            if (is_telling(noise, &costs[i]))
                balance += costs[i].weight[1] > middle * costs[i].weight[0] ? 1 : -1;
        *(balance > 0 ? &low : &high) = middle;
    }
    return low;
}

/* Whether clearly over half of the well sampled costs are further off than half should be. */
static bool scatters_more(const struct pfl_noise *noise, const struct pfl_cost *costs, size_t count,
                          double ratio)
{
    size_t telling = 0;
    size_t far = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_telling(noise, &costs[i]))
            continue;
        struct pfl_cost cost = costs[i];
        cost.weight[1] /= ratio;
        cost.squares[1] /= ratio * ratio;
        telling++;
        far +=
            fabs(cost.weight[1] - cost.weight[0]) > MEDIAN_SCORE * weight_deviation(noise, &cost);
    }
    return (double)(2 * far) > (double)telling + 2 * sqrt((double)telling);
}

void pfl_noise_raise_bar(struct pfl_noise *noise, const struct pfl_cost *costs, size_t count)
{
    double tests = 1;
    for (size_t i = 0; i < count; i++)
        tests += samples_in(noise, &costs[i]) >= TESTABLE_SAMPLES;
    while (erfc(noise->bar / M_SQRT2) * tests > FALSE_ALARMS)
        noise->bar += 0.05;
}

void pfl_noise_learn(struct pfl_noise *noise, const struct pfl_cost *costs, size_t count)
{
    pfl_noise_raise_bar(noise, costs, count);
    size_t telling = 0;
    for (size_t i = 0; i < count; i++)
        telling += is_telling(noise, &costs[i]);
    noise->scatter = LEAST_SCATTER;
    if (telling < TELLING_COSTS)
        return;

    double ratio = usual_ratio(noise, costs, count);
    if (!noise->shares_only && !noise->is_steady)
        noise->scatter = fmin(fmax(LEAST_SCATTER, UNEVENNESS * fabs(log(ratio))), MOST_SCATTER);
    while (noise->scatter < MOST_SCATTER && scatters_more(noise, costs, count, ratio))
        noise->scatter *= 1.1;
}

/* The one nearer to zero, or zero if they disagree. */
static double weaker(double a, double b)
{
    return a * b <= 0 ? 0 : fabs(a) < fabs(b) ? a : b;
}

struct pfl_change_verdict pfl_noise_judge(const struct pfl_noise *noise,
                                          const struct pfl_cost *cost)
{
    const double *whole = noise->whole.weight;
    double deviation = weight_deviation(noise, cost);
    struct pfl_change_verdict verdict = {share_score(noise, cost), noise->bar * deviation, 0};
    if (verdict.score == 0)
        return verdict;

    double change = cost->weight[1] - cost->weight[0];
    if (noise->shares_only) {
        change = cost->weight[1] * whole[0] / whole[1] - cost->weight[0];
        verdict.noise = fabs(change / verdict.score) * noise->bar;
    } else {
        double rest[] = {whole[0] - cost->weight[0], whole[1] - cost->weight[1]};
        verdict.score = weaker(verdict.score, change / deviation);
        if (rest[0] > 0)
            change = weaker(change, cost->weight[1] - cost->weight[0] * rest[1] / rest[0]);
    }
    verdict.sure = fabs(verdict.score) > noise->bar ? change : 0;
    return verdict;
}

struct pfl_change_verdict pfl_noise_judge_whole(const struct pfl_noise *noise)
{
    const struct pfl_cost *whole = &noise->whole;
    double change = whole->weight[1] - whole->weight[0];
    double margin =
        hypot(noise->bar * weight_deviation(&(struct pfl_noise){.whole = *whole}, whole),
              (noise->is_steady ? STEADY_DRIFT : MACHINE_DRIFT) *
                  fmin(whole->weight[0], whole->weight[1]));
    bool is_real = fabs(change) > margin && !noise->shares_only;
    return (struct pfl_change_verdict){change / margin * noise->bar, margin, is_real ? change : 0};
}
