#include "derived/wakers.h"

#include "base/error.h"
#include "derived/sched_tracepoint.h"
#include "derived/waits.h"

#include <stdio.h>

struct wakers {
    struct pfl_sched_tracepoint waking;
    bool translates_ids;
    struct pfl_map tids; /* by the ids of payloads, as far as samples have shown them */
};

/* 0 if the payload is too short. */
static uint32_t id_at(const struct perflet_record *sample, size_t offset)
{
    uint32_t id = 0;
    if (sample->sample.raw.size >= offset + sizeof id)
        memcpy(&id, (const char *)sample->sample.raw.data + offset, sizeof id);
    return id;
}

static uint32_t woken_thread(const struct wakers *wakers, const struct perflet_record *sample)
{
    uint32_t id = id_at(sample, wakers->waking.pid_offset);
    return wakers->translates_ids ? (uint32_t)pfl_map_get(&wakers->tids, id) : id;
}

static int open_wakers(struct pfl_derivation *host)
{
    struct wakers *wakers = host->state = calloc(1, sizeof *wakers);
    int result = wakers ? pfl_sched_tracepoint_find("sched_waking", &wakers->waking) : -ENOMEM;
    if (result < 0) {
        free(wakers);
        return result;
    }
    wakers->translates_ids = pfl_sched_ids_differ();
    pfl_waits_add_wakers(host->previous, host);
    return 0;
}

static void close_wakers(struct pfl_derivation *host)
{
    struct wakers *wakers = host->state;
    pfl_map_free(&wakers->tids);
    free(wakers);
}

/* The kernel also gives a sample to the woken thread's event, even of a waker outside the target.
 */
static bool accepts(struct pfl_derivation *host, const struct perflet_record *sample)
{
    const struct pfl_thread *waker = pfl_tracker_find(host->tracker, sample->pid, sample->tid);
    return pfl_waits_want_waker(host->previous, woken_thread(host->state, sample), sample->time) &&
           sample->tid && waker && !waker->exit_number;
}

static int take_sample(struct pfl_derivation *host, const struct pfl_sample *sample)
{
    struct wakers *wakers = host->state;
    const struct perflet_record *record = sample->record;
    if (record->event == host->event)
        return pfl_waits_take_waker(host->previous, woken_thread(wakers, record), sample);
    bool shows_id = wakers->translates_ids && record->event == host->previous->event && record->tid;
    return !shows_id ||
                   pfl_map_set(&wakers->tids, id_at(record, PFL_COMMON_PID_OFFSET), record->tid)
               ? 0
               : -ENOMEM;
}

static int check(const struct perflet_recorder_options *options,
                 const struct perflet_target *target, struct perflet_error *error)
{
    (void)target;
    return options->flags & PERFLET_RECORDER_OFF_CPU
               ? 0
               : pfl_fail(error, EINVAL, "wakers are recorded only with time off the CPU");
}

/* The kernel's frames of a waker say little, and are walked even while its event rests. */
static void choose_trigger(const struct perflet_recorder_options *options,
                           char trigger[static PFL_TRIGGER_SIZE], struct pfl_notices *notices)
{
    (void)options;
    struct pfl_sched_tracepoint waking;
    int result = pfl_sched_tracepoint_find("sched_waking", &waking);
    if (result == 0 && waking.pid_offset)
        snprintf(
            trigger, PFL_TRIGGER_SIZE,
            "tracepoint/config=%lu,period=1,exclude_callchain_kernel=1,name=" PERFLET_WAKER_EVENT
            "/",
            waking.id);
    else if (result == -EACCES || result == -EPERM)
        pfl_notices_add(notices, "wakers are not recorded: that needs the right to sample the "
                                 "kernel and to read its tracepoints, as root has");
    else
        pfl_notices_add(notices, "wakers are not recorded: tracefs has no usable sched_waking");
}

const struct pfl_derived_event pfl_waker_event = {
    .name = PERFLET_WAKER_EVENT,
    .is_duration = true,
    .recorder_flag = PERFLET_RECORDER_WAKERS,
    .choose_trigger = choose_trigger,
    .trigger_filter =
        "!(common_flags & 0x58)", /* an interrupt is not the work of the thread it hit */
    .check = check,
    .open = open_wakers,
    .accepts = accepts,
    .take_sample = take_sample,
    .close = close_wakers,
};
