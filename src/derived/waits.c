#include "derived/waits.h"

#include "base/error.h"
#include "derived/ration.h"
#include "derived/sched_tracepoint.h"
#include "derived/wait_samples.h"
#include "unwind/blocked.h"

#include <perflet/sampler.h>

#include <inttypes.h>
#include <stdio.h>

#define LONG_WAIT (2 * PFL_MILLISECOND)
#define TIME_FOR_LONG_WAITS (2 * PFL_MILLISECOND) /* of a round, to look at them */
#define TIME_FOR_SHORT_WAITS (PFL_MILLISECOND / 4)
#define SWITCHING_TIME (PFL_MILLISECOND / 50) /* a thread can be woken while it leaves its CPU */
#define PARTS_INTERVAL (100 * PFL_MILLISECOND)

enum {
    COSTLY_RATE = 50000, /* waits a second */
};

struct waiter {
    struct pfl_wait wait;
    uint64_t read_at; /* when the reading of its live stack ended, or 0 */
    uint64_t woken_at;
    bool has_switch_sample;
    bool is_unread;   /* it is in that list */
    bool is_in_doubt; /* no record says that it waits, or one that says otherwise may be lost */
    bool follows_gap; /* the doubt is because records were lost */
    bool is_presumed; /* and it was running before that */
};

struct waits {
    struct pfl_derivation *host;
    struct pfl_wait_samples samples;
    struct pfl_ration ration;
    struct pfl_map threads;      /* by tid */
    PFL_VECTOR(uint32_t) unread; /* threads that blocked without a sample, in that order */
    uint64_t lives;
    uint64_t first_round, last_round, last_parts;
    uint64_t gap_until; /* records from before this may be missing */
};

/* Returns 0 or -ENOMEM. */
static int keep(struct pfl_wait_stack **holder, const struct pfl_sample *sample)
{
    pfl_wait_stack_hold(holder, pfl_wait_stack_create(sample));
    return *holder ? 0 : -ENOMEM;
}

static void forget_stack(struct waiter *thread)
{
    pfl_wait_stack_hold(&thread->wait.stack, NULL);
    thread->wait.was_found_awake = false;
    thread->read_at = 0;
}

static void free_thread(struct waiter *thread)
{
    if (!thread)
        return;
    pfl_wait_stack_hold(&thread->wait.stack, NULL);
    pfl_wait_stack_hold(&thread->wait.waker, NULL);
    pfl_wait_stack_hold(&thread->wait.last_sample, NULL);
    free(thread);
}

static int open_waits(struct pfl_derivation *host)
{
    struct waits *waits = host->state = calloc(1, sizeof *waits);
    if (!waits)
        return -ENOMEM;
    waits->host = waits->samples.off_cpu = host;
    host->needs_short_rounds = host->attr->exclude_kernel;
    return 0;
}

static void close_waits(struct pfl_derivation *host)
{
    struct waits *waits = host->state;
    struct waiter *thread;
    for (size_t at = 0; (thread = pfl_map_next_pointer(&waits->threads, &at));)
        free_thread(thread);
    pfl_map_free(&waits->threads);
    pfl_vector_free(&waits->unread);
    pfl_wait_samples_free(&waits->samples);
    free(waits);
}

/* Leaves NULL for the idle task, and for a thread past its EXIT record, which never comes back. */
static int get_thread(struct waits *waits, uint32_t pid, uint32_t tid, struct waiter **thread)
{
    *thread = pfl_map_get_pointer(&waits->threads, tid);
    const struct pfl_thread *known =
        *thread ? NULL : pfl_tracker_find(waits->host->tracker, pid, tid);
    if (*thread || !known || !tid || tid == UINT32_MAX || known->exit_number)
        return 0;
    *thread = calloc(1, sizeof **thread);
    if (!*thread || !pfl_map_set_pointer(&waits->threads, tid, *thread)) {
        free(*thread);
        *thread = NULL;
        return -ENOMEM;
    }
    (*thread)->wait = (struct pfl_wait){.pid = pid, .tid = tid, .life = ++waits->lives};
    return 0;
}

static int look_later(struct waits *waits, struct waiter *thread)
{
    if (!thread->is_unread && !pfl_vector_push(&waits->unread, thread->wait.tid))
        return -ENOMEM;
    thread->is_unread = true;
    return 0;
}

static int report_part(struct waits *waits, struct waiter *thread, uint64_t until)
{
    return pfl_wait_samples_add_part(&waits->samples, &thread->wait, until,
                                     PERFLET_TRUNCATION_WAIT_UNSEEN);
}

/* Takes the thread to have been blocked since `time`, until its records show otherwise. */
static int adopt(struct pfl_derivation *host, const struct pfl_thread *known, uint64_t time)
{
    struct waiter *thread;
    int result = get_thread(host->state, known->pid, known->tid, &thread);
    if (!thread)
        return result;
    thread->wait.state = PERFLET_WAIT_BLOCKED;
    thread->wait.began = thread->wait.since = time;
    thread->is_in_doubt = true;
    forget_stack(thread);
    return look_later(host->state, thread);
}

/* What the thread does after `time` is not known, until a record or a look at it tells. */
static int doubt(struct waits *waits, struct waiter *thread, uint64_t time)
{
    if (thread->is_in_doubt)
        return 0;
    int result = report_part(waits, thread, time);
    thread->is_presumed = !thread->wait.state;
    thread->is_in_doubt = thread->follows_gap = true;
    thread->read_at = 0;
    thread->wait.since = PFL_MAX(thread->wait.since, time);
    return result < 0 ? result : look_later(waits, thread);
}

/* While one ring is full, the others still have records, which hold only for their moment. */
static int doubt_in_gap(struct waits *waits, struct waiter *thread, uint64_t time)
{
    return time < waits->gap_until ? doubt(waits, thread, time) : 0;
}

/* Ends such a doubt. If the thread `has_waited` meanwhile, that time is reported without a stack.
 */
static int end_doubt(struct waits *waits, struct waiter *thread, uint64_t time, bool has_waited)
{
    struct pfl_wait *wait = &thread->wait;
    if (!thread->follows_gap)
        return 0;
    thread->is_in_doubt = thread->follows_gap = false;
    if (thread->is_presumed && !has_waited)
        return 0;
    wait->state = wait->state ? wait->state : PERFLET_WAIT_BLOCKED;
    forget_stack(thread);
    int result =
        pfl_wait_samples_add_part(&waits->samples, wait, time, PERFLET_TRUNCATION_RECORDS_LOST);
    wait->began = wait->since;
    return result;
}

static bool is_trigger(const struct waits *waits, const struct perflet_record *sample)
{
    return sample->event == waits->host->event;
}

/* A hardware event's sample can fall between the switch and its record, so it ends no sure wait. */
static int take_sample(struct pfl_derivation *host, const struct pfl_sample *sample)
{
    struct waits *waits = host->state;
    const struct perflet_record *record = sample->record;
    if (waits->samples.waker && record->event == waits->samples.waker->event)
        return 0;
    if (is_trigger(waits, record))
        pfl_ration_pay(&waits->ration, record->time);
    struct waiter *thread;
    int result = get_thread(waits, record->pid, record->tid, &thread);
    if (!thread)
        return result;

    bool has_run = thread->is_in_doubt || is_trigger(waits, record);
    result = end_doubt(waits, thread, record->time, false);
    if (has_run) {
        thread->wait.state = PERFLET_WAIT_NONE;
        thread->is_in_doubt = false;
        thread->has_switch_sample = is_trigger(waits, record);
    }
    if (result < 0 || is_trigger(waits, record))
        return result < 0 ? result : keep(&thread->wait.stack, sample);
    return keep(&thread->wait.last_sample, sample) ?: doubt_in_gap(waits, thread, record->time);
}

void pfl_waits_add_wakers(struct pfl_derivation *host, struct pfl_derivation *waker)
{
    ((struct waits *)host->state)->samples.waker = waker;
}

bool pfl_waits_want_waker(struct pfl_derivation *host, uint32_t tid, uint64_t time)
{
    struct waits *waits = host->state;
    const struct waiter *thread = pfl_map_get_pointer(&waits->threads, tid);
    pfl_ration_pay(&waits->ration, time);
    return thread && !(thread->wait.waker && time < thread->woken_at + SWITCHING_TIME);
}

int pfl_waits_take_waker(struct pfl_derivation *host, uint32_t tid, const struct pfl_sample *sample)
{
    struct waiter *thread = pfl_map_get_pointer(&((struct waits *)host->state)->threads, tid);
    if (!thread || tid == sample->record->tid)
        return 0;
    thread->woken_at = sample->record->time;
    return keep(&thread->wait.waker, sample);
}

static int begin_wait(struct waits *waits, struct waiter *thread,
                      const struct perflet_record *record)
{
    struct pfl_wait *wait = &thread->wait;
    bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    if (!thread->has_switch_sample)
        forget_stack(thread);
    if (is_preempted || thread->woken_at + SWITCHING_TIME < record->time)
        pfl_wait_stack_hold(&wait->waker, NULL);
    wait->state = is_preempted ? PERFLET_WAIT_PREEMPTED : PERFLET_WAIT_BLOCKED;
    wait->began = wait->since = PFL_MAX(record->time, wait->since); /* what was reported stays so */
    wait->cpu = record->cpu;
    thread->read_at = 0;
    thread->has_switch_sample = thread->is_in_doubt = false;
    return wait->stack || is_preempted ? 0 : look_later(waits, thread);
}

static int end_wait(struct waits *waits, struct waiter *thread, uint64_t time)
{
    if (time <= thread->read_at)
        forget_stack(thread); /* it was read too late, and may be that of the next wait */
    int result = pfl_wait_samples_end(&waits->samples, &thread->wait, time);
    pfl_wait_stack_hold(&thread->wait.waker, NULL);
    thread->wait.state = PERFLET_WAIT_NONE;
    thread->has_switch_sample = thread->is_in_doubt = false;
    return result;
}

/* Any wait may have begun or ended unseen, so the live threads must show which go on. */
static int doubt_all(struct waits *waits, uint64_t time)
{
    int result = 0;
    struct waiter *thread;
    waits->gap_until = pfl_now();
    for (size_t at = 0; result == 0 && (thread = pfl_map_next_pointer(&waits->threads, &at));) {
        thread->has_switch_sample = false;
        pfl_wait_stack_hold(&thread->wait.waker, NULL);
        result = doubt(waits, thread, time);
    }
    return result;
}

static int take_switch(struct waits *waits, struct waiter *thread,
                       const struct perflet_record *record)
{
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    /* A wait whose beginning and end are both seen is taken to be one. */
    if (!is_out && thread->follows_gap && !thread->is_presumed && record->time < waits->gap_until)
        thread->follows_gap = false;
    int result = end_doubt(waits, thread, record->time, !is_out);
    if (result == 0)
        result = is_out ? begin_wait(waits, thread, record) : end_wait(waits, thread, record->time);
    return result < 0 ? result : doubt_in_gap(waits, thread, record->time);
}

/* After an exec, too, nothing that is known of the thread holds. */
static int end_life(struct waits *waits, uint32_t tid)
{
    struct waiter *thread = pfl_map_get_pointer(&waits->threads, tid);
    if (!thread)
        return 0;
    free_thread(thread);
    pfl_map_remove(&waits->threads, tid);
    return pfl_wait_samples_flush(&waits->samples);
}

static int take_record(struct pfl_derivation *host, const struct perflet_record *record)
{
    struct waits *waits = host->state;
    if (pfl_record_is_gap(record))
        return doubt_all(waits, record->time);
    if (record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_FORK)
        return end_life(waits, record->task.tid);
    if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        return end_life(waits, record->comm.tid);
    if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        return 0;

    struct waiter *thread;
    int result = get_thread(waits, record->pid, record->tid, &thread);
    return thread ? take_switch(waits, thread, record) : result;
}

/* Returns 1 if the thread's wait goes on as it was, or stays in doubt until its next record. */
static int judge_after_gap(struct waits *waits, struct waiter *thread,
                           const struct pfl_wait_stack *found)
{
    struct pfl_wait *wait = &thread->wait;
    if (found ? !found->count : wait->state == PERFLET_WAIT_PREEMPTED)
        return 1;
    if (found && wait->state == PERFLET_WAIT_BLOCKED && wait->stack &&
        wait->stack->place == found->place) {
        thread->is_in_doubt = thread->follows_gap = false;
        return 1;
    }
    int result = end_doubt(waits, thread, pfl_now(), found);
    wait->state = found ? PERFLET_WAIT_BLOCKED : PERFLET_WAIT_NONE;
    return result;
}

static int look_at(struct waits *waits, struct waiter *thread)
{
    struct pfl_wait *wait = &thread->wait;
    const struct pfl_thread *known = pfl_tracker_find(waits->host->tracker, wait->pid, wait->tid);
    if (!known)
        return 0;
    uint64_t read_at;
    const struct pfl_chain *chain =
        pfl_unwind_blocked(waits->host->unwinder, wait->pid, wait->tid, known->space, &read_at);
    struct pfl_sample sample = {.record =
                                    &(struct perflet_record){.pid = wait->pid, .tid = wait->tid},
                                .status = chain->status,
                                .chain = {chain->count, chain->entries}};
    struct pfl_wait_stack *found = NULL;
    int result =
        chain->status.truncation == PERFLET_TRUNCATION_WAIT_UNSEEN ? 0 : keep(&found, &sample);
    if (result == 0 && thread->follows_gap)
        result = judge_after_gap(waits, thread, found);
    if (result == 0) {
        pfl_wait_stack_hold(&wait->stack, found);
        wait->was_found_awake = !found;
        wait->state = thread->is_in_doubt && !found ? PERFLET_WAIT_NONE : wait->state;
        thread->read_at = read_at;
        thread->is_in_doubt = false;
    }
    pfl_wait_stack_hold(&found, NULL);
    return PFL_MIN(result, 0);
}

static bool needs_look(const struct waiter *thread)
{
    return thread->follows_gap ||
           (thread->wait.state == PERFLET_WAIT_BLOCKED && !thread->read_at && !thread->wait.stack);
}

/*
 * A thousand threads take longer to read than a ring lasts, so some may have to wait. Short waits
 * get less of the time, and none where the samples at switches show enough of them.
 */
static int look_at_unread(struct waits *waits, bool is_last)
{
    int result = 0;
    size_t kept = 0;
    uint64_t start = pfl_now();
    uint64_t spent = 0;
    uint64_t time_for_short = waits->host->attr->exclude_kernel ? TIME_FOR_SHORT_WAITS : 0;
    pfl_vector_each (tid, &waits->unread) {
        struct waiter *thread = pfl_map_get_pointer(&waits->threads, *tid);
        if (!thread || !thread->is_unread)
            continue;
        bool is_long = thread->is_in_doubt || thread->wait.began + LONG_WAIT <= start;
        bool has_time = is_last || spent < (is_long ? TIME_FOR_LONG_WAITS : time_for_short);
        thread->is_unread = needs_look(thread) && !has_time;
        if (thread->is_unread) {
            waits->unread.items[kept++] = *tid;
        } else if (result == 0 && needs_look(thread)) {
            result = look_at(waits, thread);
            spent = pfl_now() - start;
        }
    }
    waits->unread.count = kept;
    return result;
}

/* A wait that goes on gets a sample for each second, so that it shows before it ends. */
static int report_parts(struct waits *waits, uint64_t time, bool is_last)
{
    int result = 0;
    struct waiter *thread;
    waits->last_parts = time;
    for (size_t at = 0; result == 0 && (thread = pfl_map_next_pointer(&waits->threads, &at));) {
        bool is_due = thread->wait.since + PFL_SECOND <= time;
        if (is_last && thread->follows_gap)
            result = end_doubt(waits, thread, time, false);
        else if (is_last || (is_due && thread->read_at < time && !thread->is_in_doubt))
            result = report_part(waits, thread, time);
    }
    return result;
}

/* The two triggers take their turns together, so that waits have both of their stacks. */
static void follow_ration(struct waits *waits, uint64_t time)
{
    struct pfl_derivation *host = waits->host;
    pfl_ration_decide(&waits->ration, time);
    host->wants_rest = waits->ration.rests;
    if (waits->samples.waker)
        waits->samples.waker->wants_rest = host->wants_rest;
    host->needs_short_rounds = host->attr->exclude_kernel || host->wants_rest ||
                               (host->rested_at && time < host->rested_at + PFL_SECOND);
}

static int end_round(struct pfl_derivation *host, uint64_t time, bool is_last)
{
    struct waits *waits = host->state;
    waits->first_round = waits->first_round ? waits->first_round : time;
    waits->last_round = time;
    int result = look_at_unread(waits, is_last);
    if (result == 0)
        result = is_last ? pfl_wait_samples_flush(&waits->samples)
                         : pfl_wait_samples_end_round(&waits->samples, time);
    if (result == 0 && (is_last || time >= waits->last_parts + PARTS_INTERVAL))
        result = report_parts(waits, time, is_last);
    follow_ration(waits, pfl_now());
    return result;
}

static void explain(const struct pfl_derivation *host, struct pfl_notices *notices)
{
    const struct waits *waits = host->state;
    const struct pfl_wait_samples *samples = &waits->samples;
    uint64_t duration = PFL_MAX(waits->last_round - waits->first_round, PARTS_INTERVAL);
    double rate = (double)samples->waits * 1e9 / (double)duration;
    if (host->rested_at && samples->waits)
        pfl_notices_add(notices,
                        "to bound the cost, stacks were taken of %" PRIu64 " of the %" PRIu64
                        " waits: all have their true length, but a rare one may lack its waker",
                        samples->seen, samples->waits);
    if (rate >= COSTLY_RATE)
        pfl_notices_add(notices,
                        "threads waited %.0f times a second, and the kernel writes two records "
                        "for each wait: at this rate, recording may have slowed the program",
                        rate);
}

static int check(const struct perflet_recorder_options *options,
                 const struct perflet_target *target, struct perflet_error *error)
{
    if (target->cpus)
        return pfl_fail(
            error, EINVAL,
            "time off the CPU needs all CPUs: on some, a thread that moves away seems to wait");
    if (options->call_graph == PERFLET_CALL_GRAPH_NONE ||
        options->call_graph == PERFLET_CALL_GRAPH_DEFERRED)
        return pfl_fail(error, EINVAL, "time off the CPU needs the call graph mode dwarf or fp");
    return 0;
}

/* In a pid namespace, wakers need the payload of sched_switch to learn the threads' other ids. */
static void choose_trigger(const struct perflet_recorder_options *options,
                           char trigger[static PFL_TRIGGER_SIZE], struct pfl_notices *notices)
{
    (void)notices;
    struct pfl_sched_tracepoint found;
    if ((options->flags & PERFLET_RECORDER_WAKERS) && pfl_sched_ids_differ() &&
        pfl_sched_tracepoint_find("sched_switch", &found) == 0)
        snprintf(trigger, PFL_TRIGGER_SIZE,
                 "tracepoint/config=%lu,period=1,name=" PERFLET_OFF_CPU_EVENT "/", found.id);
    else
        snprintf(trigger, PFL_TRIGGER_SIZE,
                 "context-switches/period=1,name=" PERFLET_OFF_CPU_EVENT "/");
}

const struct pfl_derived_event pfl_off_cpu_event = {
    .name = PERFLET_OFF_CPU_EVENT,
    .is_duration = true,
    .recorder_flag = PERFLET_RECORDER_OFF_CPU,
    .choose_trigger = choose_trigger,
    .default_event = "cpu-clock",
    .sampler_flags = PERFLET_SAMPLER_SWITCHES,
    .check = check,
    .open = open_waits,
    .adopt = adopt,
    .take_sample = take_sample,
    .take_record = take_record,
    .end_round = end_round,
    .explain = explain,
    .close = close_waits,
};
