#include "derived/waits.h"

#include "base/clock.h"
#include "base/error.h"
#include "unwind/blocked.h"

#include <perflet/sampler.h>

struct kept_stack {
    PFL_VECTOR(uint64_t) entries;
    struct pfl_status status;
};

struct waiter {
    uint32_t pid, tid, cpu;
    enum perflet_wait wait;
    uint64_t since;   /* when the part of the wait began that is not reported yet */
    uint64_t read_at; /* when the reading of its live stack ended, or 0 */
    bool has_switch_sample;
    bool is_in_doubt; /* no record says that it waits, or one that says otherwise may be lost */
    bool follows_gap; /* the doubt is because records were lost */
    bool is_presumed; /* and it was running before that */
    struct kept_stack waiting, running;
};

struct waits {
    struct pfl_derivation *host;
    struct pfl_map threads;      /* by tid */
    PFL_VECTOR(uint32_t) unread; /* threads that blocked without a sample */
    uint64_t last_report;
    uint64_t gap_until; /* records from before this may be missing */
};

static bool keep(struct kept_stack *stack, const uint64_t *entries, size_t count,
                 struct pfl_status status)
{
    if (!pfl_vector_reserve(&stack->entries, count))
        return false;
    if (count)
        memcpy(stack->entries.items, entries, count * sizeof *entries);
    stack->entries.count = count;
    stack->status = status;
    return true;
}

static void forget_stack(struct waiter *thread)
{
    keep(&thread->waiting, NULL, 0,
         (struct pfl_status){.truncation = PERFLET_TRUNCATION_WAIT_UNSEEN});
    thread->read_at = 0;
}

static void free_thread(struct waiter *thread)
{
    if (!thread)
        return;
    pfl_vector_free(&thread->waiting.entries);
    pfl_vector_free(&thread->running.entries);
    free(thread);
}

static int open_waits(struct pfl_derivation *host)
{
    struct waits *waits = host->state = calloc(1, sizeof *waits);
    if (waits)
        waits->host = host;
    host->needs_short_rounds = host->attr->exclude_kernel;
    return waits ? 0 : -ENOMEM;
}

static void close_waits(struct pfl_derivation *host)
{
    struct waits *waits = host->state;
    struct waiter *thread;
    for (size_t at = 0; (thread = pfl_map_next_pointer(&waits->threads, &at));)
        free_thread(thread);
    pfl_map_free(&waits->threads);
    pfl_vector_free(&waits->unread);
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
    (*thread)->pid = pid;
    (*thread)->tid = tid;
    return 0;
}

static int report(struct waits *waits, struct waiter *thread, uint64_t until)
{
    if (!thread->wait || until <= thread->since)
        return 0;
    const struct kept_stack *stack = &thread->waiting;
    struct perflet_record sample = {.type = PERF_RECORD_SAMPLE,
                                    .pid = thread->pid,
                                    .tid = thread->tid,
                                    .cpu = thread->cpu,
                                    .time = until};
    bool has_leaf = stack->entries.count > 1;
    bool in_kernel = has_leaf && stack->entries.items[0] == (uint64_t)PERF_CONTEXT_KERNEL;
    sample.misc = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    sample.sample.ip = has_leaf ? stack->entries.items[1] : 0;
    sample.sample.period = until - thread->since;
    sample.sample.callchain =
        (struct perflet_callchain){stack->entries.count, stack->entries.items};
    thread->since = until;

    struct pfl_status status = stack->status;
    status.wait = thread->wait;
    return waits->host->emit(waits->host, &sample, status);
}

/* Takes a thread to have been blocked since `time`, until its records show otherwise. */
static int presume_blocked(struct waits *waits, uint32_t pid, uint32_t tid, uint64_t time)
{
    struct waiter *thread;
    int result = get_thread(waits, pid, tid, &thread);
    if (!thread)
        return result;
    thread->wait = PERFLET_WAIT_BLOCKED;
    thread->since = time;
    thread->is_in_doubt = true;
    forget_stack(thread);
    return pfl_vector_push(&waits->unread, tid) ? 0 : -ENOMEM;
}

/* What the thread does after `time` is not known, until a record or a look at it tells. */
static int doubt(struct waits *waits, struct waiter *thread, uint64_t time)
{
    if (thread->is_in_doubt)
        return 0;
    int result = report(waits, thread, time);
    thread->is_presumed = !thread->wait;
    thread->is_in_doubt = thread->follows_gap = true;
    thread->read_at = 0;
    thread->since = PFL_MAX(thread->since, time);
    return result < 0 || pfl_vector_push(&waits->unread, thread->tid) ? result : -ENOMEM;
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
    if (!thread->follows_gap)
        return 0;
    thread->is_in_doubt = thread->follows_gap = false;
    if (thread->is_presumed && !has_waited)
        return 0;
    thread->wait = thread->wait ? thread->wait : PERFLET_WAIT_BLOCKED;
    keep(&thread->waiting, NULL, 0,
         (struct pfl_status){.truncation = PERFLET_TRUNCATION_RECORDS_LOST});
    return report(waits, thread, time);
}

static int adopt(struct pfl_derivation *host, const struct pfl_thread *thread, uint64_t time)
{
    return presume_blocked(host->state, thread->pid, thread->tid, time);
}

static int take_sample(struct pfl_derivation *host, const struct pfl_sample *sample)
{
    const struct perflet_record *record = sample->record;
    struct waiter *thread;
    int result = get_thread(host->state, record->pid, record->tid, &thread);
    if (!thread)
        return result;
    result = end_doubt(host->state, thread, record->time, false);
    thread->wait = PERFLET_WAIT_NONE;
    thread->has_switch_sample = record->event == host->event;
    if (!keep(thread->has_switch_sample ? &thread->waiting : &thread->running, sample->chain.ips,
              (size_t)sample->chain.nr, sample->status))
        return -ENOMEM;
    return result < 0 || thread->has_switch_sample
               ? result
               : doubt_in_gap(host->state, thread, record->time);
}

static int begin_wait(struct waits *waits, struct waiter *thread,
                      const struct perflet_record *record)
{
    bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    bool has_stack = thread->has_switch_sample;
    thread->wait = is_preempted ? PERFLET_WAIT_PREEMPTED : PERFLET_WAIT_BLOCKED;
    thread->since = PFL_MAX(record->time, thread->since); /* what was reported stays so */
    thread->cpu = record->cpu;
    thread->read_at = 0;
    thread->has_switch_sample = thread->is_in_doubt = false;
    if (has_stack)
        return 0;

    forget_stack(thread);
    const struct kept_stack *last = &thread->running;
    struct pfl_status status = {.truncation = last->status.truncation,
                                .inference = PFL_INFERENCE_LAST_SAMPLE};
    bool is_kept =
        is_preempted ? !last->entries.count ||
                           keep(&thread->waiting, last->entries.items, last->entries.count, status)
                     : pfl_vector_push(&waits->unread, thread->tid);
    return is_kept ? 0 : -ENOMEM;
}

static int end_wait(struct waits *waits, struct waiter *thread, uint64_t time)
{
    if (time <= thread->read_at)
        forget_stack(thread); /* it was read too late, and may be that of the next wait */
    int result = report(waits, thread, time);
    thread->wait = PERFLET_WAIT_NONE;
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

static int take_record(struct pfl_derivation *host, const struct perflet_record *record)
{
    struct waits *waits = host->state;
    if (pfl_record_is_gap(record))
        return doubt_all(waits, record->time);
    if (record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_FORK) {
        free_thread(pfl_map_get_pointer(&waits->threads, record->task.tid));
        pfl_map_remove(&waits->threads, record->task.tid);
    }
    if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        return 0;

    struct waiter *thread;
    int result = get_thread(waits, record->pid, record->tid, &thread);
    return thread ? take_switch(waits, thread, record) : result;
}

/* Whether a chain that was read from a blocked thread is the user's part of the kept one. */
static bool is_same_place(const struct kept_stack *kept, const struct pfl_chain *chain)
{
    size_t count = chain->count;
    return count > 1 && kept->entries.count >= count &&
           memcmp(kept->entries.items + kept->entries.count - count, chain->entries,
                  count * sizeof *chain->entries) == 0;
}

/* Returns 1 if the thread's wait goes on as it was, or stays in doubt until its next record. */
static int judge_after_gap(struct waits *waits, struct waiter *thread,
                           const struct pfl_chain *chain)
{
    bool is_blocked = chain->status.truncation != PERFLET_TRUNCATION_WAIT_UNSEEN;
    if (is_blocked ? !chain->count : thread->wait == PERFLET_WAIT_PREEMPTED)
        return 1;
    if (thread->wait == PERFLET_WAIT_BLOCKED && is_same_place(&thread->waiting, chain)) {
        thread->is_in_doubt = thread->follows_gap = false;
        return 1;
    }
    int result = end_doubt(waits, thread, pfl_now(), is_blocked);
    thread->wait = is_blocked ? PERFLET_WAIT_BLOCKED : PERFLET_WAIT_NONE;
    return result;
}

static int read_stack(struct waits *waits, struct waiter *thread)
{
    const struct pfl_thread *known =
        pfl_tracker_find(waits->host->tracker, thread->pid, thread->tid);
    if (!known)
        return 0;
    const struct pfl_chain *chain =
        pfl_unwind_blocked(waits->host->unwinder, thread->pid, thread->tid, known->space);
    int result = thread->follows_gap ? judge_after_gap(waits, thread, chain) : 0;
    if (result != 0)
        return PFL_MIN(result, 0);

    struct pfl_status status = {.truncation = chain->status.truncation,
                                .inference = chain->count ? PFL_INFERENCE_BLOCKED_THREAD
                                                          : PFL_INFERENCE_NONE};
    thread->read_at = pfl_now();
    if (thread->is_in_doubt && status.truncation == PERFLET_TRUNCATION_WAIT_UNSEEN)
        thread->wait = PERFLET_WAIT_NONE;
    thread->is_in_doubt = false;
    return keep(&thread->waiting, chain->entries, chain->count, status) ? 0 : -ENOMEM;
}

/* Reads the stacks that are lacking; and once a second, reports the waits that go on. */
static int end_round(struct pfl_derivation *host, uint64_t time, bool is_last)
{
    struct waits *waits = host->state;
    /* A thousand threads take longer to read than a ring lasts, so some may have to wait. */
    int result = 0;
    uint64_t end = pfl_now() + 2 * PFL_MILLISECOND;
    while (result == 0 && waits->unread.count && (is_last || pfl_now() < end)) {
        struct waiter *thread =
            pfl_map_get_pointer(&waits->threads, waits->unread.items[--waits->unread.count]);
        if (thread && (thread->follows_gap || (thread->wait == PERFLET_WAIT_BLOCKED &&
                                               !thread->read_at && !thread->waiting.entries.count)))
            result = read_stack(waits, thread);
    }
    if (!waits->last_report)
        waits->last_report = time;
    if (!is_last && time < waits->last_report + PFL_SECOND)
        return result;

    waits->last_report = time;
    struct waiter *thread;
    for (size_t at = 0; result == 0 && (thread = pfl_map_next_pointer(&waits->threads, &at));) {
        if (is_last && thread->follows_gap)
            result = end_doubt(waits, thread, time, false);
        else if (is_last || (thread->read_at < time && !thread->is_in_doubt))
            result = report(waits, thread, time);
    }
    return result;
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

const struct pfl_derived_event pfl_off_cpu_event = {
    .name = PERFLET_OFF_CPU_EVENT,
    .is_duration = true,
    .recorder_flag = PERFLET_RECORDER_OFF_CPU,
    .trigger = "context-switches/period=1/",
    .trigger_type = PERF_TYPE_SOFTWARE,
    .trigger_config = PERF_COUNT_SW_CONTEXT_SWITCHES,
    .default_event = "cpu-clock",
    .sampler_flags = PERFLET_SAMPLER_SWITCHES,
    .check = check,
    .open = open_waits,
    .adopt = adopt,
    .take_sample = take_sample,
    .take_record = take_record,
    .end_round = end_round,
    .close = close_waits,
};
