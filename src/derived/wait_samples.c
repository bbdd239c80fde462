#include "derived/wait_samples.h"

#include <errno.h>

#define SHORT_WAIT PFL_MILLISECOND /* which a look may miss */
#define LONGEST_SUMMED (16 * PFL_MILLISECOND)
#define SUMMING_TIME (50 * PFL_MILLISECOND)
#define EXAMPLE_LIFE (10 * PFL_SECOND)

enum {
    SHORTEST_CLASS = 14, /* all waits below 2^14 ns are alike */
    ANY_SHORT_CLASS = 100,
    REACH = 1,       /* how many classes away an example may be from */
    SHORT_REACH = 2, /* for the stack of a short wait, which being sampled makes longer */
};

/* One wait, a part of one, or several of one class. */
struct pfl_wait_sum {
    uint32_t pid, tid, cpu;
    uint64_t life;
    struct pfl_status status;
    struct pfl_wait_stack *stack; /* or NULL */
    uint64_t end, length;
};

/* The lengths of one class differ by less than a factor of two. */
static unsigned class_of(uint64_t length)
{
    return length >> SHORTEST_CLASS ? 64 - (unsigned)__builtin_clzll(length) : SHORTEST_CLASS;
}

/* Stacks are sorted by the state of their wait, and wakers by its place. */
static uint64_t key_of(uint64_t life, uint64_t state_or_place, unsigned length_class)
{
    return pfl_hash(pfl_hash(life << 8 | length_class) + state_or_place);
}

static bool pick_nearest(struct pfl_wait_samples *samples, uint64_t life, uint64_t state_or_place,
                         uint64_t length, unsigned reach, struct pfl_wait_stack **stack)
{
    for (unsigned i = 0, own = class_of(length); i <= 2 * reach; i++) {
        unsigned near = i % 2 ? own - (i + 1) / 2 : own + i / 2;
        if (pfl_wait_examples_pick(&samples->examples, key_of(life, state_or_place, near), stack))
            return true;
    }
    return false;
}

static struct pfl_status inferred(struct pfl_status status, enum pfl_inference inference)
{
    status.inference = inference;
    status.exact_count = 0;
    return status;
}

static int emit(struct pfl_derivation *derivation, const struct pfl_wait_sum *sum)
{
    const struct pfl_wait_stack *stack = sum->stack;
    struct perflet_record sample = {.type = PERF_RECORD_SAMPLE,
                                    .pid = sum->pid,
                                    .tid = sum->tid,
                                    .cpu = sum->cpu,
                                    .time = sum->end};
    bool has_leaf = stack && stack->count > 1;
    bool in_kernel = has_leaf && stack->entries[0] == (uint64_t)PERF_CONTEXT_KERNEL;
    sample.misc = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    sample.sample.ip = has_leaf ? stack->entries[1] : 0;
    sample.sample.period = sum->length;
    if (stack)
        sample.sample.callchain = (struct perflet_callchain){stack->count, stack->entries};
    return derivation->emit(derivation, &sample, sum->status);
}

/* A waker that has left its program meanwhile has no mappings to name its stack by. */
static int emit_waker(struct pfl_wait_samples *samples, struct pfl_wait_sum sum,
                      struct pfl_wait_stack *waker, bool is_example)
{
    const struct pfl_thread *thread =
        waker ? pfl_tracker_find(samples->waker->tracker, waker->pid, waker->tid) : NULL;
    if (!thread || thread->space != waker->space || waker->count < 2)
        return 0;
    uint32_t more_waits = sum.status.more_waits;
    sum.pid = waker->pid;
    sum.tid = waker->tid;
    sum.stack = waker;
    sum.status = is_example ? inferred(waker->status, PFL_INFERENCE_SIMILAR_WAIT) : waker->status;
    sum.status.more_waits = more_waits;
    return emit(samples->waker, &sum);
}

static int emit_likely_waker(struct pfl_wait_samples *samples, const struct pfl_wait_sum *sum)
{
    struct pfl_wait_stack *waker = NULL;
    if (samples->waker && samples->waker->rested_at && sum->stack &&
        sum->status.wait == PERFLET_WAIT_BLOCKED)
        pick_nearest(samples, sum->life, sum->stack->place,
                     sum->length / ((uint64_t)sum->status.more_waits + 1), REACH, &waker);
    return emit_waker(samples, *sum, waker, true);
}

int pfl_wait_samples_flush(struct pfl_wait_samples *samples)
{
    int result = 0;
    pfl_vector_each (sum, &samples->sums) {
        if (result == 0)
            result = emit(samples->off_cpu, sum);
        if (result == 0)
            result = emit_likely_waker(samples, sum);
        pfl_wait_stack_hold(&sum->stack, NULL);
    }
    samples->sums.count = 0;
    pfl_map_free(&samples->sum_numbers);
    return result;
}

static int add_to_sum(struct pfl_wait_samples *samples, const struct pfl_wait *wait,
                      struct pfl_wait_sum one)
{
    uint64_t key = key_of(wait->life, one.stack ? one.stack->hash : 0, class_of(one.length)) +
                   pfl_hash(wait->turn << 8 | one.status.inference << 2 | wait->state);
    uint64_t number = pfl_map_get(&samples->sum_numbers, key);
    if (number) {
        struct pfl_wait_sum *sum = &samples->sums.items[number - 1];
        sum->end = one.end;
        sum->length += one.length;
        sum->status.more_waits++;
        return 0;
    }
    if (!samples->sums.count)
        samples->first_summed = one.end;
    if (!pfl_vector_push(&samples->sums, one))
        return -ENOMEM;
    pfl_wait_stack_hold(&(struct pfl_wait_stack *){NULL}, one.stack);
    return pfl_map_set(&samples->sum_numbers, key, samples->sums.count) ? 0 : -ENOMEM;
}

/* The part up to `time`, with the wait's own stack, or the last sample if it is preempted. */
static struct pfl_wait_sum take_part(struct pfl_wait *wait, uint64_t time,
                                     enum perflet_truncation lack)
{
    struct pfl_wait_sum part = {
        wait->pid,   wait->tid, wait->cpu,         wait->life, {.truncation = lack},
        wait->stack, time,      time - wait->since};
    if (part.stack) {
        part.status = part.stack->status;
    } else if (wait->state == PERFLET_WAIT_PREEMPTED && wait->last_sample &&
               lack == PERFLET_TRUNCATION_WAIT_UNSEEN) {
        part.stack = wait->last_sample;
        part.status = inferred(part.stack->status, PFL_INFERENCE_LAST_SAMPLE);
    }
    part.status.wait = wait->state;
    wait->since = time;
    return part;
}

int pfl_wait_samples_add_part(struct pfl_wait_samples *samples, struct pfl_wait *wait,
                              uint64_t time, enum perflet_truncation lack)
{
    if (!wait->state || time <= wait->since)
        return 0;
    struct pfl_wait_sum part = take_part(wait, time, lack);
    return emit(samples->off_cpu, &part);
}

/* A wait that was over but for getting a CPU blocked only briefly, however long it lasted. */
static void borrow_stack(struct pfl_wait_samples *samples, const struct pfl_wait *wait,
                         struct pfl_wait_sum *whole)
{
    struct pfl_wait_stack *stack;
    bool was_delayed = wait->was_found_awake && whole->length >= SHORT_WAIT;
    if (!(was_delayed &&
          pfl_wait_examples_pick(&samples->examples,
                                 key_of(wait->life, wait->state, ANY_SHORT_CLASS), &stack)) &&
        !pick_nearest(samples, wait->life, wait->state, whole->length,
                      whole->length < SHORT_WAIT ? SHORT_REACH : REACH, &stack))
        return;
    whole->stack = stack;
    whole->status =
        stack->count ? inferred(stack->status, PFL_INFERENCE_SIMILAR_WAIT) : stack->status;
    whole->status.wait = wait->state;
}

/* Whether a thread that ended the wait would have been sampled. */
static bool was_watched(const struct pfl_derivation *waker, const struct pfl_wait *wait,
                        uint64_t end)
{
    return wait->began >= waker->woke_at &&
           (waker->rested_at <= waker->woke_at || end <= waker->rested_at);
}

/* Long waits seldom fit into a turn of sampling, so any waker of one is an example. */
static bool add_examples(struct pfl_wait_samples *samples, const struct pfl_wait *wait,
                         uint64_t end)
{
    struct pfl_wait_examples *examples = &samples->examples;
    uint64_t length = end - wait->began;
    bool is_short = length < SHORT_WAIT;
    bool shows_waker = samples->waker && wait->state == PERFLET_WAIT_BLOCKED &&
                       (was_watched(samples->waker, wait, end) || (wait->waker && !is_short));
    return pfl_wait_examples_add(examples, key_of(wait->life, wait->state, class_of(length)),
                                 wait->stack, end) &&
           (!is_short ||
            pfl_wait_examples_add(examples, key_of(wait->life, wait->state, ANY_SHORT_CLASS),
                                  wait->stack, end)) &&
           (!shows_waker || pfl_wait_examples_add(
                                examples, key_of(wait->life, wait->stack->place, class_of(length)),
                                wait->waker, end));
}

/* A reader takes the time between a thread's samples for a run, so no sum may span a long one. */
static int emit_alone(struct pfl_wait_samples *samples, struct pfl_wait *wait,
                      struct pfl_wait_sum part)
{
    int result = part.length ? emit(samples->off_cpu, &part) : 0;
    if (result < 0 || wait->state != PERFLET_WAIT_BLOCKED)
        return result;
    wait->turn += wait->began >= wait->alone_until + PFL_SHORTEST_RUN;
    wait->alone_until = part.end;
    part.length = part.end - wait->began;
    if (!samples->waker || !part.length)
        return 0;
    return wait->waker || was_watched(samples->waker, wait, part.end)
               ? emit_waker(samples, part, wait->waker, false)
               : emit_likely_waker(samples, &part);
}

int pfl_wait_samples_end(struct pfl_wait_samples *samples, struct pfl_wait *wait, uint64_t time)
{
    if (!wait->state || time < wait->since || time == wait->began)
        return 0;
    bool is_whole = wait->since == wait->began;
    bool is_blocked = wait->state == PERFLET_WAIT_BLOCKED;
    bool ends_run = is_blocked && wait->began >= wait->blocked_until + PFL_SHORTEST_RUN;
    wait->blocked_until = is_blocked ? time : wait->blocked_until;
    samples->waits++;
    samples->seen += wait->stack != NULL;

    struct pfl_wait_sum part = take_part(wait, time, PERFLET_TRUNCATION_WAIT_UNSEEN);
    if (wait->stack && !add_examples(samples, wait, time))
        return -ENOMEM;
    if (!wait->stack && is_whole)
        borrow_stack(samples, wait, &part);
    bool is_summed =
        !wait->stack && !wait->waker && is_whole && !ends_run && part.length < LONGEST_SUMMED;
    return is_summed ? add_to_sum(samples, wait, part) : emit_alone(samples, wait, part);
}

int pfl_wait_samples_end_round(struct pfl_wait_samples *samples, uint64_t time)
{
    if (time > samples->last_forgetting + PFL_SECOND && time > EXAMPLE_LIFE) {
        pfl_wait_examples_forget(&samples->examples, time - EXAMPLE_LIFE);
        samples->last_forgetting = time;
    }
    return time >= samples->first_summed + SUMMING_TIME ? pfl_wait_samples_flush(samples) : 0;
}

void pfl_wait_samples_free(struct pfl_wait_samples *samples)
{
    pfl_vector_each (sum, &samples->sums)
        pfl_wait_stack_hold(&sum->stack, NULL);
    pfl_vector_free(&samples->sums);
    pfl_map_free(&samples->sum_numbers);
    pfl_wait_examples_forget(&samples->examples, UINT64_MAX);
}
