#include "ring/sampler.h"

#include "base/error.h"
#include "base/file.h"
#include "codec/stitch.h"
#include "event/switching.h"
#include "event/system.h"
#include "ring/coverage.h"
#include "ring/gaps.h"

#include <linux/membarrier.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SIGNAL_FROM_EVENT = 6, /* TRAP_PERF */
};

struct perflet_sampler {
    struct pfl_ring_layout layout;
    struct pfl_demux demux;
    struct pfl_coverage coverage;
    struct pfl_gaps gaps;
    struct pfl_stitcher *stitcher; /* or NULL */
    int epoll_fd;
    bool overwrites, is_paused, was_paused, is_stopped;
    bool is_last_round; /* it began after the stop, so nothing will answer what waits at its end */
    bool round_has_ended;
    bool has_waiter; /* the rings wake the reader, so it can follow a higher rate */
    uint64_t lost_in_records, dropped_by_hardware;
    struct perflet_sampler_totals totals;
};

/* A ring wakes each event that writes to it. Any of them may outlive the others. */
static int watch_rings(struct perflet_sampler *sampler, struct perflet_error *error)
{
    const struct perflet_events *set = &sampler->layout.set;
    sampler->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (sampler->epoll_fd < 0)
        return pfl_fail_errno(error, "cannot create an epoll descriptor");
    pfl_vector_each (fd, &set->fds) {
        struct epoll_event watch = {EPOLLIN, {.fd = *fd}};
        if (*fd >= 0 && epoll_ctl(sampler->epoll_fd, EPOLL_CTL_ADD, *fd, &watch) < 0)
            return pfl_fail_errno(error, "cannot watch a sample ring");
    }
    return 0;
}

static int add_stitcher(struct perflet_sampler *sampler,
                        const struct perflet_sampler_options *options, struct perflet_error *error)
{
    size_t frames = 0;
    pfl_vector_each (spec, &sampler->layout.set.specs.list)
        frames = PFL_MAX(frames, spec->attr.known.sample_max_stack);
    sampler->stitcher = malloc(sizeof *sampler->stitcher);
    if (!sampler->stitcher)
        return pfl_fail_memory(error);
    pfl_stitcher_init(
        sampler->stitcher, &sampler->demux, (size_t)PFL_MIN(options->stitch_memory, SIZE_MAX),
        frames ? frames : (size_t)pfl_system_setting("max_stack", PERF_MAX_STACK_DEPTH));
    return 0;
}

static int open_sampler(struct perflet_sampler *sampler, const char *events,
                        const struct perflet_sampler_options *options, struct perflet_error *error)
{
    struct pfl_ring_layout *layout = &sampler->layout;
    sampler->epoll_fd = -1;
    int result = pfl_plan_init(&layout->plan, options, error);
    if (result == 0)
        result = pfl_layout_open(layout, events, error);
    for (size_t i = 0; result == 0 && i < layout->set.specs.list.count; i++)
        result = pfl_demux_add(&sampler->demux, &layout->set.specs.list.items[i].event, error);
    if (result < 0)
        return result;
    if (pfl_fast_clock_connect(&layout->fast_clock, &layout->set, &sampler->demux,
                               layout->merge.lane_count) < 0)
        return pfl_fail_memory(error);
    pfl_coverage_init(&sampler->coverage, &layout->set);

    uint32_t flags = layout->plan.options.flags;
    sampler->totals.ring_size = layout->plan.ring_size;
    sampler->overwrites = flags & PERFLET_SAMPLER_OVERWRITE;
    if ((flags & PERFLET_SAMPLER_DEFER_CHAINS) && !(flags & PERFLET_SAMPLER_UNSTITCHED))
        result = add_stitcher(sampler, &layout->plan.options, error);
    return result < 0 ? result : watch_rings(sampler, error);
}

int perflet_sampler_open(const char *events, const struct perflet_sampler_options *options,
                         struct perflet_sampler **opened, struct perflet_error *error)
{
    struct perflet_sampler *sampler = calloc(1, sizeof *sampler);
    int result = sampler ? open_sampler(sampler, events, options, error) : pfl_fail_memory(error);
    if (result < 0)
        perflet_sampler_close(sampler);
    *opened = result < 0 ? NULL : sampler;
    return result;
}

void perflet_sampler_close(struct perflet_sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->stitcher)
        pfl_stitcher_free(sampler->stitcher);
    free(sampler->stitcher);
    free(sampler->gaps.lanes);
    pfl_file_close(&sampler->epoll_fd);
    pfl_demux_free(&sampler->demux);
    pfl_layout_free(&sampler->layout);
    free(sampler);
}

int perflet_sampler_start(struct perflet_sampler *sampler)
{
    sampler->is_stopped = sampler->is_last_round = false;
    pfl_coverage_start(&sampler->coverage, &sampler->layout.set);
    return pfl_set_switch(&sampler->layout.set, true, PFL_SET_LEADERS);
}

int perflet_sampler_stop(struct perflet_sampler *sampler)
{
    sampler->is_stopped = true;
    int result = pfl_set_switch(&sampler->layout.set, false, PFL_SET_LEADERS);
    pfl_coverage_stop(&sampler->coverage, &sampler->layout.set);
    return result;
}

static int pause_rings(const struct perflet_sampler *sampler, bool paused)
{
    for (size_t i = 0; i < sampler->layout.merge.lane_count; i++)
        if (ioctl(sampler->layout.merge.lanes[i].fd, PERF_EVENT_IOC_PAUSE_OUTPUT,
                  (unsigned long)paused) < 0)
            return -pfl_errno();
    return 0;
}

int perflet_sampler_pause(struct perflet_sampler *sampler, bool paused)
{
    sampler->is_paused = paused;
    sampler->was_paused |= paused;
    return pause_rings(sampler, paused);
}

struct perflet_events *perflet_sampler_events(struct perflet_sampler *sampler)
{
    return &sampler->layout.set;
}

/* Older C libraries have no name for the word, which follows the address. */
bool perflet_sigtrap_data(const void *siginfo, uint64_t *data)
{
    const siginfo_t *info = siginfo;
    unsigned long word;
    if (info->si_signo != SIGTRAP || info->si_code != SIGNAL_FROM_EVENT)
        return false;
    memcpy(&word, (const char *)&info->si_addr + sizeof info->si_addr, sizeof word);
    *data = word;
    return true;
}

int perflet_sampler_fd(const struct perflet_sampler *sampler)
{
    /* No sampler is really const, since only this file makes them. */
    __atomic_store_n(&((struct perflet_sampler *)sampler)->has_waiter, true, __ATOMIC_RELAXED);
    return sampler->epoll_fd;
}

int perflet_sampler_wait(struct perflet_sampler *sampler, int timeout_ms)
{
    struct epoll_event ready[64];
    int count = epoll_wait(perflet_sampler_fd(sampler), ready, PFL_COUNT(ready), timeout_ms);
    if (count < 0)
        return errno == EINTR ? 0 : -pfl_errno();

    /* An event whose tasks are all gone would stay ready for good. */
    for (int i = 0; i < count; i++)
        if (ready[i].events & EPOLLHUP)
            epoll_ctl(sampler->epoll_fd, EPOLL_CTL_DEL, ready[i].data.fd, NULL);
    return count > 0;
}

/* A pause stops new writers. The barrier outlasts those that had begun, which hold RCU's lock. */
static int copy_overwritten(struct perflet_sampler *sampler, struct perflet_error *error)
{
    if (pause_rings(sampler, true) < 0)
        return pfl_fail_errno(error, "cannot pause the sample rings");
    syscall(SYS_membarrier, MEMBARRIER_CMD_SHARED, 0, 0);
    for (size_t i = 0; i < sampler->layout.merge.lane_count; i++)
        pfl_ring_copy_overwritten(&sampler->layout.merge.lanes[i].ring);
    return pause_rings(sampler, sampler->is_paused) < 0
               ? pfl_fail_errno(error, "cannot resume the sample rings")
               : 0;
}

static int next_from_rings(struct perflet_sampler *sampler, struct perflet_record **record,
                           struct perflet_error *error)
{
    if (!sampler->layout.merge.in_round) {
        sampler->is_last_round = sampler->is_stopped;
        int result = sampler->overwrites ? copy_overwritten(sampler, error) : 0;
        if (result < 0)
            return result;
    }
    const struct perf_event_header *header;
    int result = pfl_merge_next(&sampler->layout.merge, &sampler->demux, &header);
    if (result <= 0)
        return result ? pfl_fail(error, EBADMSG, "a sample ring holds a malformed record") : 0;
    result = pfl_demux_decode(&sampler->demux, header, record, error);
    return result < 0 ? result : 1;
}

/* Returns 1 if the reader gets the record that the rings have just given, or a copy; else 0. */
static int admit(struct perflet_sampler *sampler, struct perflet_record **record,
                 struct perflet_error *error)
{
    struct pfl_merge *merge = &sampler->layout.merge;
    struct pfl_fast_clock *clock = &sampler->layout.fast_clock;
    struct pfl_ring *ring = pfl_merge_current(merge);
    if (sampler->gaps.lanes)
        pfl_gaps_follow(&sampler->gaps, merge, (*record)->time);

    bool is_admitted = true;
    if (clock->ratio) {
        is_admitted =
            pfl_fast_clock_admit(clock, pfl_merge_current_lane(merge), ring->tail, *record);
        int result =
            is_admitted ? pfl_fast_clock_relabel(clock, ring, &sampler->demux, record, error) : 0;
        if (result < 0)
            return result;
    }
    if (is_admitted || (*record)->type != PERF_RECORD_SAMPLE)
        pfl_coverage_note(&sampler->coverage, &sampler->layout.set, *record,
                          clock->is_on ? clock->ratio : 1);
    return is_admitted;
}

/* Like next_from_rings(), with the fast clock's records thinned, and with gaps if they are wanted.
 */
static int next_admitted(struct perflet_sampler *sampler, struct perflet_record **record,
                         struct perflet_error *error)
{
    struct pfl_ring_layout *layout = &sampler->layout;
    if (sampler->gaps.lanes && !layout->merge.in_round)
        pfl_gaps_find(&sampler->gaps, layout);
    for (;;) {
        if (sampler->gaps.pending &&
            (*record = pfl_gaps_next(&sampler->gaps, layout->merge.lane_count)))
            return 1;
        int result = next_from_rings(sampler, record, error);
        if (result == 0 && layout->fast_clock.ratio &&
            __atomic_load_n(&sampler->has_waiter, __ATOMIC_RELAXED))
            pfl_fast_clock_steer(&layout->fast_clock, &layout->set, &layout->merge);
        if (result <= 0 || (result = admit(sampler, record, error)) != 0)
            return result;
    }
}

static int next_stitched(struct perflet_sampler *sampler, struct perflet_record **record,
                         struct perflet_error *error)
{
    for (;;) {
        int result = pfl_stitcher_next(sampler->stitcher, record, error);
        if (result != 0)
            return result;
        if (sampler->round_has_ended) {
            sampler->round_has_ended = false;
            return 0;
        }
        result = next_admitted(sampler, record, error);
        if (result == 0) {
            sampler->round_has_ended = true;
            if (sampler->is_last_round)
                pfl_stitcher_flush(sampler->stitcher);
            continue;
        }
        int kept = result < 0 ? 0 : pfl_stitcher_add(sampler->stitcher, *record);
        if (kept <= 0)
            return kept < 0 ? pfl_fail_memory(error) : result;
    }
}

int perflet_sampler_next(struct perflet_sampler *sampler, const struct perflet_record **next,
                         struct perflet_error *error)
{
    struct perflet_record *record = NULL;
    int result = sampler->stitcher ? next_stitched(sampler, &record, error)
                                   : next_admitted(sampler, &record, error);
    if (result <= 0)
        return result;

    if (record->type == PERF_RECORD_SAMPLE) {
        sampler->totals.samples++;
        sampler->totals.unanswered += record->sample.deferral == PERFLET_DEFERRAL_UNANSWERED;
    } else if (record->type == PERF_RECORD_LOST) {
        sampler->lost_in_records += record->lost.lost;
    } else if (record->type == PERF_RECORD_LOST_SAMPLES) {
        sampler->dropped_by_hardware += record->lost.lost;
    } else if (record->type == PERF_RECORD_THROTTLE) {
        sampler->totals.throttles++;
    } else if (record->type == PERF_RECORD_AUX && pfl_merge_current(&sampler->layout.merge)->aux) {
        pfl_ring_take_aux(pfl_merge_current(&sampler->layout.merge), &record->aux);
    }
    *next = record;
    return 1;
}

int pfl_sampler_report_gaps(struct perflet_sampler *sampler)
{
    if (!sampler->gaps.lanes)
        sampler->gaps.lanes = calloc(sampler->layout.merge.lane_count, sizeof *sampler->gaps.lanes);
    return sampler->gaps.lanes ? 0 : -ENOMEM;
}

/*
 * The scheduler's tracepoints also sample the events of the thread that they are about, even if
 * those are disabled. So a tracepoint is taken off its ring as well.
 */
int pfl_sampler_rest_event(struct perflet_sampler *sampler, size_t event, bool rests)
{
    const struct perflet_events *set = &sampler->layout.set;
    const struct pfl_merge *merge = &sampler->layout.merge;
    bool is_tracepoint = set->specs.list.items[event].attr.known.type == PERF_TYPE_TRACEPOINT &&
                         merge->lane_count == set->places.cpu_count;
    for (size_t place = 0; place < set->places.list.count; place++) {
        int fd = pfl_set_fd(set, event, place);
        long ring = is_tracepoint && !rests ? merge->lanes[place % merge->lane_count].fd : -1;
        if (fd >= 0 && ((is_tracepoint && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring) < 0) ||
                        ioctl(fd, rests ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0) < 0))
            return -pfl_errno();
    }
    return 0;
}

void pfl_sampler_hold(struct perflet_sampler *sampler, bool holds)
{
    pfl_merge_hold(&sampler->layout.merge, holds);
}

pid_t pfl_sampler_process(const struct perflet_sampler *sampler, size_t index)
{
    const struct pfl_places *places = &sampler->layout.set.places;
    bool was_running = places->kind != PERFLET_TARGET_COMMAND && !pfl_places_are_cpus(places);
    return was_running && index < places->roots.count ? places->roots.items[index].pid : 0;
}

/* A LOST record comes only with the next one that fits, so the events are asked as well. */
const struct perflet_sampler_totals *perflet_sampler_totals(struct perflet_sampler *sampler)
{
    struct pfl_usage usage = pfl_coverage_measure(&sampler->coverage, &sampler->layout.set);

    /* That count also has samples which no ring refused, as when a timer was late. */
    uint64_t untold = usage.lost - PFL_MIN(usage.lost, sampler->lost_in_records);
    bool by_rings = sampler->was_paused || sampler->overwrites ||
                    pfl_merge_may_have_overflowed(&sampler->layout.merge);
    sampler->totals.lost = sampler->lost_in_records + (by_rings ? untold : 0);
    sampler->totals.dropped = sampler->dropped_by_hardware + (by_rings ? 0 : untold);
    if (usage.is_multiplexed)
        pfl_notices_add(&sampler->layout.set.notices,
                        "hardware events had a counter, and were sampled, for only part of the "
                        "time: sample fewer at once, or in smaller groups");
    pfl_coverage_judge(&sampler->coverage, &usage, &sampler->totals);
    return &sampler->totals;
}

const struct perflet_event *perflet_sampler_event(const struct perflet_sampler *sampler,
                                                  size_t index)
{
    return perflet_events_get(&sampler->layout.set, index);
}

const char *perflet_sampler_notice(const struct perflet_sampler *sampler, size_t index)
{
    return pfl_notices_get(&sampler->layout.set.notices, index);
}
