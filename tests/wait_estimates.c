/* How waits that were not seen get their stacks, and the ration of samples, with scripted input. */
#include "test.h"

#include "derived/ration.h"
#include "derived/wait_samples.h"

#include <math.h>

#define US UINT64_C(1000)

enum {
    PID = 7,
    WAITER = 8,
    SITES = 6, /* each is a stack with that number + 1 as its only address */
    NOWHERE = SITES,
};

struct totals {
    uint64_t time[SITES + 1], count[SITES + 1];
    uint64_t samples;
};

static struct pfl_tracker tracker;
static struct totals shown[2]; /* off-cpu and waker */
static struct pfl_derivation derivations[2];
static struct pfl_wait_samples samples;
static struct pfl_wait waiting;
static uint64_t clock_time;

static int add_up(struct pfl_derivation *derivation, struct perflet_record *record,
                  struct pfl_status status)
{
    struct totals *totals = derivation->context;
    size_t site = record->sample.callchain.nr ? (size_t)record->sample.ip - 1 : NOWHERE;
    totals->time[site] += record->sample.period;
    totals->count[site] += status.more_waits + 1;
    totals->samples++;
    assert_true(site != NOWHERE || status.truncation == PERFLET_TRUNCATION_WAIT_UNSEEN);
    assert_true(!status.more_waits || site == NOWHERE || status.inference);
    assert_true(record->time + 60 * PFL_MILLISECOND > clock_time); /* the sinks allow 100 ms */
    return 0;
}

static int begin(__attribute__((unused)) void **state)
{
    memset(shown, 0, sizeof shown);
    for (size_t i = 0; i < 2; i++)
        derivations[i] =
            (struct pfl_derivation){.tracker = &tracker, .emit = add_up, .context = &shown[i]};
    samples = (struct pfl_wait_samples){.off_cpu = &derivations[0], .waker = &derivations[1]};
    waiting = (struct pfl_wait){.pid = PID, .tid = WAITER, .life = 1};
    clock_time = 100 * PFL_SECOND;
    return 0;
}

static int end(__attribute__((unused)) void **state)
{
    pfl_wait_samples_free(&samples);
    pfl_tracker_free(&tracker);
    tracker = (struct pfl_tracker){0};
    return 0;
}

static struct pfl_wait_stack *stack_at(size_t site)
{
    if (site == NOWHERE)
        return NULL;
    const struct pfl_thread *thread = pfl_tracker_thread(&tracker, PID, PID);
    expect(thread, "no memory");
    return pfl_wait_stack_create(
        &(struct pfl_sample){.record = &(struct perflet_record){.pid = PID, .tid = PID},
                             .space = thread->space,
                             .chain = {2, (uint64_t[]){(uint64_t)PERF_CONTEXT_USER, site + 1}}});
}

/* The thread runs briefly and then waits. What was not seen is NOWHERE. */
static void wait_for(uint64_t length, size_t site, size_t waker)
{
    waiting.state = PERFLET_WAIT_BLOCKED;
    waiting.began = waiting.since = clock_time += 5 * US;
    pfl_wait_stack_hold(&waiting.stack, stack_at(site));
    pfl_wait_stack_hold(&waiting.waker, stack_at(waker));
    assert_int_equal(pfl_wait_samples_end(&samples, &waiting, clock_time + length), 0);
    pfl_wait_stack_hold(&waiting.stack, NULL);
    pfl_wait_stack_hold(&waiting.waker, NULL);
    for (uint64_t until = clock_time + length; clock_time < until;) {
        clock_time = PFL_MIN(until, clock_time + PFL_MILLISECOND);
        assert_int_equal(pfl_wait_samples_end_round(&samples, clock_time), 0);
    }
}

static uint64_t sum_of(const uint64_t values[SITES + 1])
{
    uint64_t sum = 0;
    for (size_t i = 0; i <= SITES; i++)
        sum += values[i];
    return sum;
}

static void expect_near(const struct totals *found, const struct totals *truth, double points)
{
    for (size_t i = 0; i <= SITES; i++)
        expect(fabs((double)found->time[i] - (double)truth->time[i]) <=
                   points / 100 * (double)sum_of(truth->time),
               "site %zu has %.3f s, not %.3f s of %.3f s", i, (double)found->time[i] / 1e9,
               (double)truth->time[i] / 1e9, (double)sum_of(truth->time) / 1e9);
}

/* A look sees a wait that it falls into, unless that ends while its stack is being read. */
static void follow_random_program(void)
{
    uint64_t lengths[SITES];
    uint64_t repeats[SITES];
    for (size_t i = 0; i < SITES; i++) {
        lengths[i] = (80 + random_below(80)) * US << random_below(i % 2 ? 7 : 2);
        repeats[i] = 1 + random_below(3000 * US / lengths[i] + 1);
    }
    struct totals truth = {0};
    for (uint64_t look = clock_time, until = look + 10 * PFL_SECOND; clock_time < until;) {
        for (size_t site = 0; site < SITES; site++) {
            for (uint64_t i = 0; i < repeats[site]; i++) {
                uint64_t length = lengths[site] + random_below(lengths[site] / 4);
                while (look < clock_time + 5 * US)
                    look += 500 * US + random_below(1000 * US);
                wait_for(length, look + 25 * US < clock_time + length ? site : NOWHERE, NOWHERE);
                truth.time[site] += length;
                truth.count[site]++;
            }
        }
    }
    assert_int_equal(pfl_wait_samples_flush(&samples), 0);
    assert_int_equal(sum_of(shown->time), sum_of(truth.time));
    assert_int_equal(sum_of(shown->count), sum_of(truth.count));
    expect_near(shown, &truth, 3);
}

TEST(looks_once_a_millisecond_give_fair_totals)
{
    for (int program = 0; program < 30; program++) {
        begin(NULL);
        follow_random_program();
        end(NULL);
    }
}

TEST(a_wait_without_a_like_one_has_no_stack)
{
    wait_for(100 * US, 0, NOWHERE);
    wait_for(110 * US, NOWHERE, NOWHERE);
    wait_for(30000 * US, NOWHERE, NOWHERE);
    waiting.life++;
    wait_for(120 * US, NOWHERE, NOWHERE);
    assert_int_equal(pfl_wait_samples_flush(&samples), 0);
    assert_int_equal(shown->time[0], 210 * US);
    assert_int_equal(shown->time[NOWHERE], 30120 * US);
}

TEST(a_wait_for_a_cpu_after_a_short_block_is_like_the_short_ones)
{
    wait_for(100 * US, 0, NOWHERE);
    wait_for(8000 * US, 1, NOWHERE);
    waiting.was_found_awake = true;
    wait_for(8000 * US, NOWHERE, NOWHERE);
    assert_int_equal(pfl_wait_samples_flush(&samples), 0);
    assert_int_equal(shown->time[0], 8100 * US);
}

/* As the source does after a round. */
static void follow(struct pfl_ration *ration)
{
    bool rested = ration->rests;
    pfl_ration_decide(ration, clock_time);
    if (ration->rests != rested)
        *(ration->rests ? &derivations[1].rested_at : &derivations[1].woke_at) = clock_time;
}

/* Sites 0 and 1 wait, in a ratio of 2 to 1. Site 2 or 3 ends the first's waits, or else a timer. */
TEST(rationed_samples_give_fair_totals_in_a_small_recording)
{
    struct pfl_ration ration = {0};
    struct totals truth[2] = {0};
    uint64_t paid = 0;
    for (uint64_t i = 0, until = clock_time + 10 * PFL_SECOND; clock_time < until; i++) {
        size_t site = i % 3 == 2;
        size_t waker = site ? NOWHERE : (size_t[]){2, 2, 3, NOWHERE}[random_below(4)];
        uint64_t length = (waker == 3 ? 40 : 8) * US + random_below(4 * US);
        if (i % 50 == 0)
            follow(&ration);
        if (!ration.rests)
            pfl_ration_pay(&ration, clock_time);
        paid += !ration.rests;
        wait_for(length, ration.rests ? NOWHERE : site, ration.rests ? NOWHERE : waker);
        truth[0].time[site] += length;
        truth[1].time[waker] += waker == NOWHERE ? 0 : length;
    }
    assert_int_equal(pfl_wait_samples_flush(&samples), 0);
    assert_in_range(paid, 54000, 56000); /* ten seconds' worth, and one saved up */
    assert_in_range(shown[0].samples, paid, paid + 5000);
    assert_true(sum_of(shown[0].count) > 8 * paid);
    expect_near(&shown[0], &truth[0], 3);
    expect_near(&shown[1], &truth[1], 5);
}

TEST(a_steady_rate_below_the_ration_never_rests)
{
    struct pfl_ration ration = {0};
    for (int burst = 0; burst < 100; burst++, clock_time += PFL_SECOND) {
        for (int i = 0; i < 4000; i++)
            pfl_ration_pay(&ration, clock_time);
        pfl_ration_decide(&ration, clock_time);
        assert_false(ration.rests);
    }
}

#define SCRIPTED(name) cmocka_unit_test_setup_teardown(name, begin, end)

RUN_TESTS(CASE(looks_once_a_millisecond_give_fair_totals),
          SCRIPTED(a_wait_without_a_like_one_has_no_stack),
          SCRIPTED(a_wait_for_a_cpu_after_a_short_block_is_like_the_short_ones),
          SCRIPTED(rationed_samples_give_fair_totals_in_a_small_recording),
          SCRIPTED(a_steady_rate_below_the_ration_never_rests))
