#include "ring/layout.h"

#include "base/error.h"
#include "event/attach.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int explain_mapping(int result, const char *what, struct perflet_error *error)
{
    if (result == -EPERM || result == -ENOMEM) {
        pfl_error_set(error, ENOBUFS, "too little locked memory is left for %s", what);
        pfl_error_remedy(error,
                         "end other profilers, or raise 'ulimit -l' or kernel.perf_event_mlock_kb");
        return -ENOBUFS;
    }
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot map %s", what);
    return result;
}

static int map_lane(struct pfl_ring_lane *lane, int fd, const struct pfl_plan *plan,
                    struct perflet_error *error)
{
    bool overwrite = plan->options.flags & PERFLET_SAMPLER_OVERWRITE;
    lane->fd = fd;
    int result = explain_mapping(pfl_ring_map(&lane->ring, fd, plan->ring_size, overwrite),
                                 "the sample rings", error);
    if (result < 0 || !plan->options.aux_size)
        return result;
    result = explain_mapping(pfl_ring_map_aux(&lane->ring, fd, plan->options.aux_size),
                             "the AUX rings", error);
    if (result == -EOPNOTSUPP)
        pfl_error_remedy(
            error, "the first event must be of a tracing PMU, such as intel_pt// or arm_spe//");
    return result;
}

static int map_rings(struct perflet_events *set, struct pfl_merge *merge,
                     const struct pfl_plan *plan, struct perflet_error *error)
{
    size_t cpus = set->places.cpu_count;
    if (!pfl_plan_fits_memory(plan, plan->ring_size, cpus)) {
        pfl_error_set(error, ENOBUFS, "the rings would take over half of the free memory");
        pfl_error_remedy(error, "ask for smaller ones");
        return -ENOBUFS;
    }
    if (pfl_merge_init(merge, cpus) < 0)
        return pfl_fail_memory(error);

    for (size_t event = 0; event < set->specs.list.count; event++) {
        for (size_t place = 0; place < set->places.list.count; place++) {
            struct pfl_ring_lane *lane = &merge->lanes[place % cpus];
            int fd = pfl_set_fd(set, event, place);
            int result = 0;
            if (fd >= 0 && !lane->ring.size)
                result = map_lane(lane, fd, plan, error);
            else if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, lane->fd) < 0)
                result = pfl_fail_errno(error, "'%s' cannot share a ring",
                                        set->specs.list.items[event].event.name);
            if (result < 0)
                return result;
        }
    }
    pfl_merge_drop_unmapped(merge);
    return 0;
}

static void note_shrinking(struct perflet_events *set, const struct pfl_plan *plan)
{
    const struct perflet_sampler_options *options = &plan->options;
    bool by_choice = options->ring_size && plan->ring_size >= options->ring_size;
    bool lacks_memory = !pfl_plan_fits_memory(plan, 2 * plan->ring_size, set->places.cpu_count);
    const char *cure = by_choice      ? "a larger ring"
                       : lacks_memory ? "more free memory"
                                      : "more locked memory ('ulimit -l')";
    if (plan->stack_size < options->user_stack_size)
        pfl_notices_add(&set->notices,
                        "using rings of %" PRIu64 " KiB and copying %" PRIu32
                        " KiB of stack: %s would allow more",
                        plan->ring_size / 1024, plan->stack_size / 1024, cure);
    else if (plan->ring_size < options->ring_size)
        pfl_notices_add(&set->notices, "using rings of %" PRIu64 " KiB: %s would allow more",
                        plan->ring_size / 1024, cure);
}

static int apply_plan(struct perflet_events *set, void *context, struct perflet_error *error)
{
    struct pfl_ring_layout *layout = context;
    return pfl_plan_apply(set, &layout->plan, error);
}

static void follow_places(const struct perflet_events *set, size_t first, void *context)
{
    struct pfl_ring_layout *layout = context;
    pfl_fast_clock_open(&layout->fast_clock, set, first, &layout->plan);
}

/*
 * How much memory may be locked depends on what the user's other processes hold, so only trying
 * tells. The stack window shrinks with the ring and is fixed at opening, so each try opens anew.
 */
static int open_to_fit(struct pfl_ring_layout *layout, const char *names,
                       struct perflet_error *error)
{
    struct perflet_events *set = &layout->set;
    struct pfl_plan *plan = &layout->plan;
    struct pfl_set_request request = {
        .names = names,
        .target = plan->options.target,
        .options = plan->options.event_options,
        .needs_rings = true,
        .plan = apply_plan,
        .places_changed = follow_places,
        .context = layout,
    };
    for (plan->ring_size = 0;; plan->ring_size /= 2) {
        pfl_layout_free(layout);
        int result = pfl_set_open(set, &request, error);
        if (result == 0)
            result = map_rings(set, &layout->merge, plan, error);
        if (result == 0)
            note_shrinking(set, plan);
        bool must_keep =
            plan->options.ring_size && (set->specs.options.flags & PERFLET_EVENT_STRICT);
        if (result != -ENOBUFS || must_keep || plan->ring_size <= (uint64_t)getpagesize())
            return result;
    }
}

int pfl_layout_open(struct pfl_ring_layout *layout, const char *names, struct perflet_error *error)
{
    if (names)
        return open_to_fit(layout, names, error);
    int refusal = open_to_fit(layout, "cycles", NULL);
    if (refusal == 0)
        return 0;
    int result = open_to_fit(layout, "cpu-clock", error);
    pfl_notices_add(&layout->set.notices, "sampling cpu-clock instead of cycles: %s",
                    refusal == -ENOENT ? "this machine has no hardware counters"
                                       : strerror(-refusal));
    return result;
}

void pfl_layout_free(struct pfl_ring_layout *layout)
{
    pfl_merge_free(&layout->merge);
    pfl_fast_clock_free(&layout->fast_clock);
    pfl_set_free(&layout->set);
}
