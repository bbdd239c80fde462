#include <perflet/control.h>

#include "base/error.h"
#include "event/parse.h"
#include "event/switching.h"

#include <sys/ioctl.h>

struct ioctl_call {
    unsigned long number;
    uintptr_t argument;
    const char *verb;
    const char *needs; /* what EINVAL usually means */
};

static int explain(const struct perflet_events *set, size_t event, struct ioctl_call call,
                   struct perflet_error *error)
{
    int result =
        pfl_fail_errno(error, "cannot %s '%s'", call.verb, set->specs.list.items[event].event.name);
    if (result == -EPERM || result == -EACCES)
        pfl_error_remedy(error, "it needs CAP_PERFMON");
    else if (result == -ENOTTY)
        pfl_error_remedy(error, "this kernel is too old for it");
    else if (call.needs)
        pfl_error_remedy(error, "it needs %s", call.needs);
    return result;
}

static int check_index(const struct perflet_events *set, size_t index, struct perflet_error *error)
{
    return set->fds.count && index < set->specs.list.count
               ? 0
               : pfl_fail(error, ENOENT, "no event with index %zu is open", index);
}

static int apply(struct perflet_events *set, size_t index, struct ioctl_call call,
                 struct perflet_error *error)
{
    bool to_all = index == PERFLET_ALL_EVENTS;
    if (check_index(set, to_all ? 0 : index, error) < 0)
        return -ENOENT;
    for (size_t event = to_all ? 0 : index; event < (to_all ? set->specs.list.count : index + 1);
         event++) {
        for (size_t place = 0; place < set->places.list.count; place++) {
            int fd = pfl_set_fd(set, event, place);
            if (fd >= 0 && ioctl(fd, (unsigned)call.number, call.argument) < 0)
                return explain(set, event, call, error);
        }
    }
    return 0;
}

static int switch_events(struct perflet_events *set, size_t index, bool on,
                         struct perflet_error *error)
{
    int result = check_index(set, index == PERFLET_ALL_EVENTS ? 0 : index, error);
    if (result == 0 && (result = pfl_set_switch(set, on, index)) < 0)
        pfl_error_set_system(error, -result, "cannot %s the events", on ? "enable" : "disable");
    return result;
}

int perflet_events_enable(struct perflet_events *set, size_t index, struct perflet_error *error)
{
    return switch_events(set, index, true, error);
}

int perflet_events_disable(struct perflet_events *set, size_t index, struct perflet_error *error)
{
    set->was_disabled = true;
    return switch_events(set, index, false, error);
}

int perflet_events_reset(struct perflet_events *set, size_t index, struct perflet_error *error)
{
    for (size_t event = 0; event < set->specs.list.count; event++)
        set->specs.list.items[event].was_reset |= index == event || index == PERFLET_ALL_EVENTS;
    set->was_reset = true;
    return apply(set, index, (struct ioctl_call){PERF_EVENT_IOC_RESET, 0, "reset", NULL}, error);
}

int perflet_events_refresh(struct perflet_events *set, size_t index, int samples,
                           struct perflet_error *error)
{
    return apply(set, index,
                 (struct ioctl_call){PERF_EVENT_IOC_REFRESH, (uintptr_t)samples, "refresh",
                                     "a sampling event whose target is a thread, CPUs or a cgroup"},
                 error);
}

int perflet_events_set_period(struct perflet_events *set, size_t index, uint64_t period,
                              struct perflet_error *error)
{
    set->was_retuned = true;
    int result =
        apply(set, index,
              (struct ioctl_call){PERF_EVENT_IOC_PERIOD, (uintptr_t)&period, "change the period of",
                                  "a sampling event, a period above 0, and a frequency up to "
                                  "kernel.perf_event_max_sample_rate"},
              error);
    for (size_t event = 0; result == 0 && event < set->specs.list.count; event++)
        if (index == event || index == PERFLET_ALL_EVENTS)
            set->specs.list.items[event].attr.known.sample_period = period;
    return result;
}

int perflet_events_set_filter(struct perflet_events *set, size_t index, const char *filter,
                              struct perflet_error *error)
{
    return apply(
        set, index,
        (struct ioctl_call){
            PERF_EVENT_IOC_SET_FILTER, (uintptr_t)filter, "filter",
            "a tracepoint without a filter so far, and an expression on the fields of its format"},
        error);
}

int perflet_events_set_bpf(struct perflet_events *set, size_t index, int program_fd,
                           struct perflet_error *error)
{
    set->was_retuned = true;
    return apply(
        set, index,
        (struct ioctl_call){PERF_EVENT_IOC_SET_BPF, (uintptr_t)program_fd, "attach BPF to",
                            "a program of the type that goes with the event, and no other on it"},
        error);
}

int perflet_events_query_bpf(struct perflet_events *set, size_t index, uint32_t *ids,
                             size_t capacity, struct perflet_error *error)
{
    enum {
        MOST_PROGRAMS = 64
    }; /* the kernel's limit */
    struct {
        uint32_t room, count, ids[MOST_PROGRAMS];
    } query = {.room = MOST_PROGRAMS};

    /* Programs belong to the tracepoint, so each descriptor gives the same answer. */
    int result = check_index(set, index, error);
    if (result == 0)
        result = apply(set, index,
                       (struct ioctl_call){PERF_EVENT_IOC_QUERY_BPF, (uintptr_t)&query,
                                           "list the BPF programs of", "a tracepoint"},
                       error);
    for (size_t i = 0; result == 0 && i < query.count && i < capacity; i++)
        ids[i] = query.ids[i];
    return result < 0 ? result : (int)query.count;
}

int perflet_events_modify(struct perflet_events *set, size_t index, const char *name,
                          struct perflet_error *error)
{
    struct pfl_specs parsed = {0};
    int result = check_index(set, index, error);
    if (result == 0)
        result = pfl_specs_parse(&parsed, name, error);
    if (result == 0 &&
        (parsed.list.count != 1 || parsed.list.items->attr.known.type != PERF_TYPE_BREAKPOINT))
        result = pfl_fail(error, EINVAL, "'%s' is not one breakpoint", name);

    if (result == 0) {
        struct pfl_spec *spec = &set->specs.list.items[index];
        union perflet_attr attr = spec->attr;
        attr.known.bp_type = parsed.list.items->attr.known.bp_type;
        attr.known.bp_addr = parsed.list.items->attr.known.bp_addr;
        attr.known.bp_len = parsed.list.items->attr.known.bp_len;
        union perflet_attr kept = attr;

        /* The kernel wants all other fields as it has them, and it clears some in a member. */
        attr.known.disabled = 0;
        if (spec->event.leader != index)
            attr.known.enable_on_exec = attr.known.pinned = attr.known.exclusive = 0;
        struct ioctl_call call = {PERF_EVENT_IOC_MODIFY_ATTRIBUTES, (uintptr_t)&attr, "move",
                                  "a breakpoint, and an aligned address"};
        result = apply(set, index, call, error);
        if (result == -EINVAL && attr.known.enable_on_exec) { /* the exec has cleared that */
            attr.known.enable_on_exec = 0;
            result = apply(set, index, call, error);
        }
        if (result == 0)
            spec->attr = kept;
    }
    pfl_specs_free(&parsed);
    return result;
}

int perflet_events_fd(const struct perflet_events *set, size_t index, size_t which)
{
    for (size_t place = 0; check_index(set, index, NULL) == 0 && place < set->places.list.count;
         place++)
        if (pfl_set_fd(set, index, place) >= 0 && which-- == 0)
            return pfl_set_fd(set, index, place);
    return -ENOENT;
}
