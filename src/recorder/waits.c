#include "recorder/waits.h"

#include "base/clock.h"
#include "unwind/blocked.h"

#include <errno.h>

struct stack {
    PFL_VECTOR(uint64_t) entries;
    struct pfl_status status;
};

struct thread {
    uint32_t pid, tid, cpu;
    enum perflet_wait wait;
    uint64_t since;   /* when the part of the wait began that is not reported yet */
    uint64_t read_at; /* when the reading of its live stack ended, or 0 */
    bool has_switch_sample;
    bool is_in_doubt; /* no record says that it waits, or one that says otherwise may be lost */
    struct stack waiting, running;
};

static bool keep(struct stack *stack, const uint64_t *entries, size_t count,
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

static void forget_stack(struct thread *thread)
{
    keep(&thread->waiting, NULL, 0,
         (struct pfl_status){.truncation = PERFLET_TRUNCATION_WAIT_UNSEEN});
    thread->read_at = 0;
}

static void free_thread(struct thread *thread)
{
    if (!thread)
        return;
    pfl_vector_free(&thread->waiting.entries);
    pfl_vector_free(&thread->running.entries);
    free(thread);
}

static struct thread *thread_in_slot(const struct pfl_waits *waits, size_t slot)
{
    return (struct thread *)(uintptr_t)waits->threads.slots[slot].value;
}

void pfl_waits_free(struct pfl_waits *waits)
{
    for (size_t i = 0; i < waits->threads.capacity; i++)
        free_thread(thread_in_slot(waits, i));
    pfl_map_free(&waits->threads);
    pfl_vector_free(&waits->unread);
}

/* Leaves NULL for the idle task, and for a thread past its EXIT record, which never comes back. */
static int get_thread(struct pfl_waits *waits, uint32_t pid, uint32_t tid, struct thread **thread)
{
    *thread = pfl_map_get_pointer(&waits->threads, tid);
    const struct pfl_thread *known = *thread ? NULL : pfl_tasks_find(waits->tasks, pid, tid);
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

static int report(struct pfl_waits *waits, struct thread *thread, uint64_t until)
{
    if (!thread->wait || until <= thread->since)
        return 0;
    const struct stack *stack = &thread->waiting;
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
    return waits->handle(waits->context, &sample, status);
}

int pfl_waits_adopt(struct pfl_waits *waits, uint32_t pid, uint32_t tid, uint64_t time)
{
    struct thread *thread;
    int result = get_thread(waits, pid, tid, &thread);
    if (!thread)
        return result;
    thread->wait = PERFLET_WAIT_BLOCKED;
    thread->since = time;
    thread->is_in_doubt = true;
    forget_stack(thread);
    return pfl_vector_push(&waits->unread, tid) ? 0 : -ENOMEM;
}

int pfl_waits_note_sample(struct pfl_waits *waits, const struct perflet_record *sample,
                          const struct pfl_chain *chain, bool is_at_switch)
{
    struct thread *thread;
    int result = get_thread(waits, sample->pid, sample->tid, &thread);
    if (!thread)
        return result;
    thread->wait = PERFLET_WAIT_NONE;
    thread->has_switch_sample = is_at_switch;
    return keep(is_at_switch ? &thread->waiting : &thread->running, chain->entries, chain->count,
                chain->status)
               ? 0
               : -ENOMEM;
}

static int begin_wait(struct pfl_waits *waits, struct thread *thread,
                      const struct perflet_record *record)
{
    bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    bool has_stack = thread->has_switch_sample;
    thread->wait = is_preempted ? PERFLET_WAIT_PREEMPTED : PERFLET_WAIT_BLOCKED;
    thread->since = record->time;
    thread->cpu = record->cpu;
    thread->read_at = 0;
    thread->has_switch_sample = thread->is_in_doubt = false;
    if (has_stack)
        return 0;

    forget_stack(thread);
    const struct stack *last = &thread->running;
    struct pfl_status status = {.truncation = last->status.truncation,
                                .inference = PFL_INFERENCE_LAST_SAMPLE};
    bool is_kept =
        is_preempted ? !last->entries.count ||
                           keep(&thread->waiting, last->entries.items, last->entries.count, status)
                     : pfl_vector_push(&waits->unread, thread->tid);
    return is_kept ? 0 : -ENOMEM;
}

static int end_wait(struct pfl_waits *waits, struct thread *thread, uint64_t time)
{
    if (time <= thread->read_at)
        forget_stack(thread); /* it was read too late, and may be that of the next wait */
    int result = report(waits, thread, time);
    thread->wait = PERFLET_WAIT_NONE;
    thread->has_switch_sample = false;
    return result;
}

/* Any wait may have ended unseen, so the live threads must show which go on. */
static int doubt_all(struct pfl_waits *waits, uint64_t time)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < waits->threads.capacity; i++) {
        struct thread *thread = thread_in_slot(waits, i);
        if (thread && thread->wait && !thread->is_in_doubt)
            result = pfl_waits_adopt(waits, thread->pid, thread->tid, PFL_MAX(time, thread->since));
    }
    return result;
}

int pfl_waits_note(struct pfl_waits *waits, const struct perflet_record *record)
{
    if (record->type == PERF_RECORD_LOST)
        return doubt_all(waits, record->time);
    if (record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_FORK) {
        free_thread(pfl_map_get_pointer(&waits->threads, record->task.tid));
        pfl_map_remove(&waits->threads, record->task.tid);
    }
    if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        return 0;

    struct thread *thread;
    int result = get_thread(waits, record->pid, record->tid, &thread);
    if (!thread)
        return result;
    return record->misc & PERF_RECORD_MISC_SWITCH_OUT ? begin_wait(waits, thread, record)
                                                      : end_wait(waits, thread, record->time);
}

static int read_stack(struct pfl_waits *waits, struct thread *thread)
{
    const struct pfl_thread *known = pfl_tasks_find(waits->tasks, thread->pid, thread->tid);
    if (!known)
        return 0;
    const struct pfl_chain *chain =
        pfl_unwind_blocked(waits->unwinder, thread->pid, thread->tid, known->space);
    struct pfl_status status = {.truncation = chain->status.truncation,
                                .inference = chain->count ? PFL_INFERENCE_BLOCKED_THREAD
                                                          : PFL_INFERENCE_NONE};
    thread->read_at = pfl_now();
    if (thread->is_in_doubt && status.truncation == PERFLET_TRUNCATION_WAIT_UNSEEN)
        thread->wait = PERFLET_WAIT_NONE;
    thread->is_in_doubt = false;
    return keep(&thread->waiting, chain->entries, chain->count, status) ? 0 : -ENOMEM;
}

int pfl_waits_end_round(struct pfl_waits *waits, uint64_t time, bool is_last)
{
    /* A thousand threads take longer to read than a ring lasts, so some may have to wait. */
    int result = 0;
    uint64_t end = pfl_now() + 2 * PFL_MILLISECOND;
    while (result == 0 && waits->unread.count && (is_last || pfl_now() < end)) {
        struct thread *thread =
            pfl_map_get_pointer(&waits->threads, waits->unread.items[--waits->unread.count]);
        if (thread && thread->wait == PERFLET_WAIT_BLOCKED && !thread->read_at &&
            !thread->waiting.entries.count)
            result = read_stack(waits, thread);
    }
    if (!waits->last_report)
        waits->last_report = time;
    if (!is_last && time < waits->last_report + PFL_SECOND)
        return result;

    waits->last_report = time;
    for (size_t i = 0; result == 0 && i < waits->threads.capacity; i++) {
        struct thread *thread = thread_in_slot(waits, i);
        if (thread && (is_last || (thread->read_at < time && !thread->is_in_doubt)))
            result = report(waits, thread, time);
    }
    return result;
}
