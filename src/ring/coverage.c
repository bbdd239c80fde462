#include "ring/coverage.h"

#include "base/clock.h"
#include "event/attr.h"
#include "event/command.h"
#include "ring/status.h"

#include <stdio.h>

#define NOTABLE_TIME (5 * PFL_MILLISECOND)

enum {
    MOST_NOTICES = 16, /* of a set, so that a long recording does not collect names without end */
};

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static bool measures_time(const struct perf_event_attr *attr)
{
    return attr->sample_period && (pfl_attr_is_cycles(attr) || pfl_attr_is_clock(attr));
}

/* On a hybrid CPU, one name stands for an event on each core type. */
static bool is_sampled(const struct pfl_coverage *coverage, const struct perflet_events *set,
                       size_t event)
{
    const struct pfl_spec *specs = set->specs.list.items;
    return coverage->event != SIZE_MAX && specs[event].origin == specs[coverage->event].origin;
}

void pfl_coverage_init(struct pfl_coverage *coverage, const struct perflet_events *set)
{
    *coverage = (struct pfl_coverage){.event = SIZE_MAX,
                                      .account_at_start = pfl_places_account(&set->places)};
    const struct perf_event_attr *attr = &set->specs.list.items->attr.known;
    coverage->command = attr->enable_on_exec && attr->inherit ? set->places.command : NULL;

    for (size_t event = 0; coverage->event == SIZE_MAX && event < set->specs.list.count; event++) {
        attr = &set->specs.list.items[event].attr.known;
        if (!measures_time(attr))
            continue;
        coverage->event = event;
        coverage->period = attr->freq                ? PFL_SECOND / attr->sample_freq
                           : pfl_attr_is_clock(attr) ? attr->sample_period
                                                     : 0;
    }
}

void pfl_coverage_start(struct pfl_coverage *coverage, const struct perflet_events *set)
{
    if (coverage->is_stopped || !coverage->was_started)
        coverage->account_at_start = pfl_places_account(&set->places);
    coverage->was_started = true;
    coverage->is_stopped = false;
}

static uint64_t account_so_far(const struct pfl_coverage *coverage,
                               const struct perflet_events *set)
{
    return coverage->account + (coverage->is_stopped ? 0
                                                     : excess(pfl_places_account(&set->places),
                                                              coverage->account_at_start));
}

void pfl_coverage_stop(struct pfl_coverage *coverage, const struct perflet_events *set)
{
    coverage->account = account_so_far(coverage, set);
    coverage->is_stopped = true;
    if (coverage->command && !pfl_command_cpu_time(coverage->command))
        coverage->command = NULL;
}

/*
 * The kernel takes the events from a program that is setuid or unreadable, in the middle of its
 * exec. Its records then tell of an exit before the first mapping.
 */
static void follow_execs(struct pfl_coverage *coverage, struct perflet_events *set,
                         const struct perflet_record *record)
{
    if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC) &&
        set->specs.list.items[record->event].attr.known.mmap &&
        !pfl_places_are_cpus(&set->places)) {
        struct pfl_fresh_exec *exec =
            &coverage->execs[coverage->exec_count++ % PFL_COUNT(coverage->execs)];
        exec->pid = record->comm.pid;
        snprintf(exec->name, sizeof exec->name, "%s", record->comm.comm);
        return;
    }
    bool is_exit = record->type == PERF_RECORD_EXIT;
    if (!is_exit && record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2)
        return;
    for (size_t i = 0; i < PFL_COUNT(coverage->execs); i++) {
        struct pfl_fresh_exec *exec = &coverage->execs[i];
        if (!exec->pid || exec->pid != (is_exit ? record->task.tid : record->mmap.pid))
            continue;
        exec->pid = 0;
        coverage->unfollowed += is_exit;
        if (is_exit && !pfl_notices_get(&set->notices, MOST_NOTICES))
            pfl_notices_add(&set->notices,
                            "cannot follow '%s' and its children: the kernel stops measuring a "
                            "program that is setuid, setgid or unreadable",
                            exec->name);
    }
}

void pfl_coverage_note(struct pfl_coverage *coverage, struct perflet_events *set,
                       const struct perflet_record *record, uint32_t speedup)
{
    if (record->type == PERF_RECORD_SAMPLE) {
        const struct perf_event_attr *attr = &set->specs.list.items[record->event].attr.known;
        uint64_t period = record->sample.period ? record->sample.period : attr->sample_period;
        period = is_sampled(coverage, set, record->event) ? period : 0;
        coverage->sampled += period;
        coverage->sampled_idle += record->tid ? 0 : period;
    } else if (record->type == PERF_RECORD_LOST) {
        coverage->lost_records += record->lost.lost;
        coverage->in_lost_records += record->lost.lost * coverage->period / speedup;
        memset(coverage->execs, 0, sizeof coverage->execs);
    } else {
        if (record->type == PERF_RECORD_EXIT && pfl_places_are_inherited(&set->places))
            coverage->in_last_periods += coverage->period / speedup / 2;
        follow_execs(coverage, set, record);
    }
}

/*
 * A clock's count is the target's CPU time, and so is the time for which other events ran. But the
 * events of a CPU also run while it is idle, and the running times of a cgroup's are far off.
 */
static uint64_t followed_time(const struct pfl_coverage *coverage, const struct perflet_events *set,
                              const struct pfl_usage *usage, uint64_t running)
{
    uint64_t account = account_so_far(coverage, set);
    if (set->places.kind == PERFLET_TARGET_CGROUP)
        return usage->is_clock && (!account || usage->count < account) ? usage->count : account;
    return excess(usage->is_clock ? usage->count : running, account);
}

/* A thread's event is enabled on each CPU for all of the thread's time, and runs on one. */
static bool is_multiplexed(const struct perflet_events *set, size_t origin)
{
    const struct pfl_spec *specs = set->specs.list.items;
    size_t stride = pfl_places_are_cpus(&set->places) ? 1 : set->places.cpu_count;
    uint64_t enabled = 0;
    uint64_t running = 0;
    uint64_t longest = 0;
    for (size_t place = 0; place < set->places.list.count; place++) {
        bool is_open = false;
        for (size_t event = 0; event < set->specs.list.count; event++) {
            if (specs[event].origin != origin)
                continue;
            struct pfl_event_status status = pfl_event_status(set, event, place);
            is_open |= pfl_set_fd(set, event, place) >= 0;
            longest = PFL_MAX(longest, status.time_enabled);
            running += status.time_running;
        }
        if (!is_open) /* the time on this core type is unknown */
            return false;
        if ((place + 1) % stride == 0) {
            enabled += longest;
            longest = 0;
        }
    }
    return excess(enabled, running) > PFL_MAX(enabled / 10, NOTABLE_TIME);
}

static bool has_multiplexed_event(const struct perflet_events *set)
{
    const struct pfl_spec *specs = set->specs.list.items;
    for (size_t i = 0; set->places.kind != PERFLET_TARGET_CGROUP && i < set->specs.list.count; i++)
        if (pfl_spec_is_on_core(&specs[i]) &&
            (specs[i].attr.known.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED) &&
            is_multiplexed(set, specs[i].origin))
            return true;
    return false;
}

struct pfl_usage pfl_coverage_measure(const struct pfl_coverage *coverage,
                                      const struct perflet_events *set)
{
    struct pfl_usage usage = {0};
    if (coverage->event != SIZE_MAX) {
        const struct perf_event_attr *attr = &set->specs.list.items[coverage->event].attr.known;
        usage.is_clock = pfl_attr_is_clock(attr);
        usage.sees_kernel = !attr->exclude_kernel;
    }
    uint64_t running = 0;
    for (size_t place = 0; place < set->places.list.count; place++) {
        uint64_t longest = 0;
        for (size_t event = 0; event < set->specs.list.count; event++) {
            struct pfl_event_status status = pfl_event_status(set, event, place);
            longest = PFL_MAX(longest, status.time_running);
            usage.count += is_sampled(coverage, set, event) ? status.count : 0;
            usage.lost += status.lost;
        }
        running += longest;
    }
    usage.is_multiplexed = has_multiplexed_event(set);
    usage.followed = followed_time(coverage, set, &usage, running);
    if (coverage->command && !set->was_disabled)
        usage.used = pfl_command_cpu_time(coverage->command);
    return usage;
}

/*
 * The part of the followed time that no sample stands for. The clock of a whole CPU also counts
 * idle time, which may or may not be sampled, so there the smaller of two bounds is taken.
 */
static uint64_t missed_time(const struct pfl_coverage *coverage, const struct pfl_usage *usage)
{
    uint64_t missed = excess(usage->count, coverage->sampled);
    if (!usage->is_clock)
        return missed ? (uint64_t)((double)missed / (double)usage->count * (double)usage->followed)
                      : 0;
    return PFL_MIN(missed, excess(usage->followed, coverage->sampled - coverage->sampled_idle));
}

void pfl_coverage_judge(const struct pfl_coverage *coverage, const struct pfl_usage *usage,
                        struct perflet_sampler_totals *totals)
{
    totals->cpu_time = PFL_MAX(usage->followed, usage->used);
    totals->unsampled_time = totals->unsampled_cause = 0;
    if (coverage->event == SIZE_MAX)
        return;
    uint64_t missed = missed_time(coverage, usage);
    uint64_t unfollowed = totals->cpu_time - usage->followed;
    totals->unsampled_time = missed + unfollowed;

    /* The causes that have estimates take their parts, and the one that has none takes the rest. */
    uint64_t parts[PERFLET_UNSAMPLED_UNFOLLOWED + 1] = {0};
    uint64_t untold = excess(totals->lost + totals->dropped, coverage->lost_records);
    missed -= parts[PERFLET_UNSAMPLED_LOST] =
        PFL_MIN(missed, coverage->in_lost_records + untold * coverage->period);
    missed -= parts[PERFLET_UNSAMPLED_SHORT_TASKS] = PFL_MIN(missed, coverage->in_last_periods);
    parts[totals->throttles                        ? PERFLET_UNSAMPLED_THROTTLED
          : usage->is_clock && !usage->sees_kernel ? PERFLET_UNSAMPLED_KERNEL
                                                   : PERFLET_UNSAMPLED_UNKNOWN] = missed;
    parts[usage->is_multiplexed  ? PERFLET_UNSAMPLED_UNKNOWN
          : coverage->unfollowed ? PERFLET_UNSAMPLED_UNFOLLOWED
          : usage->sees_kernel   ? PERFLET_UNSAMPLED_EXITS
                                 : PERFLET_UNSAMPLED_KERNEL] += unfollowed;
    for (size_t cause = 0; cause < PFL_COUNT(parts); cause++)
        if (parts[cause] > parts[totals->unsampled_cause])
            totals->unsampled_cause = cause;
}
