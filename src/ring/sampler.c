#include <perflet/sampler.h>

#include "base/error.h"
#include "base/file.h"
#include "base/options.h"
#include "ring/merge.h"
#include "ring/plan.h"

#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct perflet_sampler {
    struct pfl_set set;
    struct pfl_demux demux;
    struct pfl_merge merge;
    int epoll_fd;
    uint64_t lost_in_records;
    struct perflet_sampler_totals totals;
};

/* All the events at one place write to the ring of the first. */
static int map_rings(struct perflet_sampler *sampler, uint64_t size, struct perflet_error *error)
{
    const struct pfl_set *set = &sampler->set;
    if (pfl_merge_init(&sampler->merge, set->places.count) < 0)
        return pfl_fail_memory(error);

    for (size_t place = 0; place < set->places.count; place++) {
        int fd = pfl_set_fd(set, 0, place);
        int result = pfl_ring_map(&sampler->merge.lanes[place].ring, fd, size);
        if (result == -EPERM || result == -ENOMEM) {
            pfl_error_set(error, ENOBUFS, "too little locked memory is left for the sample rings");
            pfl_error_remedy(error, "end other profilers, or raise 'ulimit -l' or "
                                    "kernel.perf_event_mlock_kb");
            return -ENOBUFS;
        }
        if (result < 0) {
            pfl_error_set_system(error, -result, "cannot map a sample ring");
            return result;
        }
        for (size_t event = 1; event < set->specs.list.count; event++)
            if (ioctl(pfl_set_fd(set, event, place), PERF_EVENT_IOC_SET_OUTPUT, fd) < 0)
                return pfl_fail_errno(error, "'%s' cannot share a ring", set->events[event].name);
    }
    return 0;
}

static void note_shrinking(struct perflet_sampler *sampler,
                           const struct perflet_sampler_options *options, struct pfl_sizes sizes)
{
    if (sizes.stack < options->user_stack_size || sizes.ring < options->ring_size) {
        bool by_choice = options->ring_size && sizes.ring >= options->ring_size;
        pfl_notices_add(&sampler->set.notices,
                        "using rings of %" PRIu64 " KiB and copying %" PRIu32 " KiB of stack: %s",
                        sizes.ring / 1024, (sizes.stack + 512) / 1024,
                        by_choice ? "a larger ring would allow more"
                                  : "more locked memory ('ulimit -l') would allow more");
    }
}

/*
 * How much memory may be locked depends on what the user's other processes hold, so only trying
 * tells. The stack window shrinks with the ring and is fixed at opening, so each try opens anew.
 */
static int open_to_fit(struct perflet_sampler *sampler, const char *events,
                       const struct perflet_sampler_options *options, struct perflet_error *error)
{
    struct pfl_sizes sizes = {0};
    int result;
    do {
        pfl_merge_free(&sampler->merge);
        pfl_set_free(&sampler->set);
        result = pfl_set_prepare(&sampler->set, events, options->target, true, error);
        if (result < 0)
            return result;
        sizes.ring =
            sizes.ring ? sizes.ring / 2 : pfl_plan_ring_size(options, sampler->set.places.count);
        sizes.stack = pfl_plan_stack_size(options, sizes.ring);
        pfl_plan_attributes(&sampler->set, options, sizes);
        result = pfl_set_open(&sampler->set, error);
        if (result == 0)
            result = map_rings(sampler, sizes.ring, error);
    } while (result == -ENOBUFS && sizes.ring > (uint64_t)getpagesize());

    note_shrinking(sampler, options, sizes);
    sampler->totals.ring_size = sizes.ring;
    return result;
}

static int open_default(struct perflet_sampler *sampler,
                        const struct perflet_sampler_options *options, struct perflet_error *error)
{
    int refusal = open_to_fit(sampler, "cycles", options, NULL);
    if (refusal == 0)
        return 0;
    int result = open_to_fit(sampler, "cpu-clock", options, error);
    pfl_notices_add(&sampler->set.notices, "sampling cpu-clock instead of cycles: %s",
                    refusal == -ENOENT ? "this machine has no hardware counters"
                                       : strerror(-refusal));
    return result;
}

static int watch_rings(struct perflet_sampler *sampler, struct perflet_error *error)
{
    sampler->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (sampler->epoll_fd < 0)
        return pfl_fail_errno(error, "cannot create an epoll descriptor");
    for (size_t place = 0; place < sampler->set.places.count; place++) {
        struct epoll_event watch = {EPOLLIN, {.fd = pfl_set_fd(&sampler->set, 0, place)}};
        if (epoll_ctl(sampler->epoll_fd, EPOLL_CTL_ADD, watch.data.fd, &watch) < 0)
            return pfl_fail_errno(error, "cannot watch a sample ring");
    }
    return 0;
}

int perflet_sampler_open(const char *events, const struct perflet_sampler_options *given,
                         struct perflet_sampler **opened, struct perflet_error *error)
{
    *opened = NULL;
    struct perflet_sampler_options options;
    int result = pfl_options_copy(&options, sizeof options, given, error);
    if (result == 0)
        result = pfl_plan_check(&options, error);
    if (result < 0)
        return result;

    struct perflet_sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return pfl_fail_memory(error);
    sampler->epoll_fd = -1;
    result = events ? open_to_fit(sampler, events, &options, error)
                    : open_default(sampler, &options, error);
    for (size_t i = 0; result == 0 && i < sampler->set.specs.list.count; i++)
        result = pfl_demux_add(&sampler->demux, &sampler->set.events[i], error);
    if (result == 0)
        result = watch_rings(sampler, error);

    if (result < 0)
        perflet_sampler_close(sampler);
    else
        *opened = sampler;
    return result;
}

void perflet_sampler_close(struct perflet_sampler *sampler)
{
    if (!sampler)
        return;
    pfl_file_close(&sampler->epoll_fd);
    pfl_merge_free(&sampler->merge);
    pfl_demux_free(&sampler->demux);
    pfl_set_free(&sampler->set);
    free(sampler);
}

int perflet_sampler_start(struct perflet_sampler *sampler)
{
    return pfl_set_control(&sampler->set, PERF_EVENT_IOC_ENABLE);
}

int perflet_sampler_stop(struct perflet_sampler *sampler)
{
    return pfl_set_control(&sampler->set, PERF_EVENT_IOC_DISABLE);
}

int perflet_sampler_fd(const struct perflet_sampler *sampler)
{
    return sampler->epoll_fd;
}

int perflet_sampler_wait(struct perflet_sampler *sampler, int timeout_ms)
{
    struct epoll_event ready[64];
    int count = epoll_wait(sampler->epoll_fd, ready, PFL_COUNT(ready), timeout_ms);
    if (count < 0)
        return errno == EINTR ? 0 : -pfl_errno();

    /* An event whose tasks are all gone would stay ready for good. */
    for (int i = 0; i < count; i++)
        if (ready[i].events & EPOLLHUP)
            epoll_ctl(sampler->epoll_fd, EPOLL_CTL_DEL, ready[i].data.fd, NULL);
    return count > 0;
}

int perflet_sampler_next(struct perflet_sampler *sampler, const struct perflet_record **next,
                         struct perflet_error *error)
{
    const struct perf_event_header *header;
    int result = pfl_merge_next(&sampler->merge, &sampler->demux, &header);
    if (result <= 0)
        return result ? pfl_fail(error, EBADMSG, "a sample ring holds a malformed record") : 0;

    struct perflet_record *record;
    result = pfl_demux_decode(&sampler->demux, header, &record, error);
    if (result < 0)
        return result;
    if (record->type == PERF_RECORD_SAMPLE)
        sampler->totals.samples++;
    else if (record->type == PERF_RECORD_LOST)
        sampler->lost_in_records += record->lost.lost;
    else if (record->type == PERF_RECORD_THROTTLE)
        sampler->totals.throttles++;
    *next = record;
    return 1;
}

/* A LOST record comes only with the next one that fits, so the events are asked as well. */
const struct perflet_sampler_totals *perflet_sampler_totals(struct perflet_sampler *sampler)
{
    const struct pfl_set *set = &sampler->set;
    uint64_t lost = 0;
    for (size_t i = 0; i < set->specs.list.count * set->places.count; i++) {
        uint64_t value_and_lost[2];
        if (read(set->fds[i], value_and_lost, sizeof value_and_lost) == sizeof value_and_lost)
            lost += value_and_lost[1];
    }
    sampler->totals.lost = PFL_MAX(lost, sampler->lost_in_records);
    return &sampler->totals;
}

const struct perflet_event *perflet_sampler_event(const struct perflet_sampler *sampler,
                                                  size_t index)
{
    return index < sampler->set.specs.list.count ? &sampler->set.events[index] : NULL;
}

const char *perflet_sampler_notice(const struct perflet_sampler *sampler, size_t index)
{
    return pfl_notices_get(&sampler->set.notices, index);
}
