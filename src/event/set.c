#include "event/set.h"

#include "base/error.h"
#include "base/file.h"
#include "base/options.h"
#include "event/adapt.h"
#include "event/diagnose.h"
#include "event/system.h"

#include <sys/ioctl.h>

static int add_place(struct pfl_set *set, pid_t pid, int cpu, struct perflet_error *error)
{
    return pfl_vector_push(&set->places, (struct pfl_place){pid, cpu}) ? 0 : pfl_fail_memory(error);
}

/* The kernel gives an inherited event a ring only if the event is tied to one CPU. */
static int add_place_on_each_cpu(struct pfl_set *set, pid_t pid, struct perflet_error *error)
{
    pfl_cpus cpus = {0};
    int result = pfl_cpus_online(&cpus, error);
    for (size_t i = 0; result == 0 && i < cpus.count; i++)
        result = add_place(set, pid, cpus.items[i], error);
    pfl_vector_free(&cpus);
    return result;
}

int pfl_set_prepare(struct pfl_set *set, const char *events, const struct perflet_target *given,
                    bool needs_rings, struct perflet_error *error)
{
    struct perflet_target target;
    int result = pfl_options_copy(&target, sizeof target, given, error);
    if (result == 0)
        result = pfl_specs_parse(&set->specs, events ? events : "", error);
    if (result < 0)
        return result;

    bool is_command = target.kind == PERFLET_TARGET_COMMAND;
    for (size_t i = 0; i < set->specs.list.count; i++) {
        struct pfl_spec *spec = &set->specs.list.items[i];
        spec->attr.known.disabled = spec->leader == i;
        spec->attr.known.enable_on_exec = spec->leader == i && is_command;
        spec->attr.known.inherit = is_command;
    }

    if (target.kind == PERFLET_TARGET_THIS_THREAD)
        return add_place(set, 0, -1, error);
    if (!is_command || target.pid <= 0)
        return pfl_fail(error, EINVAL, "the target has an unknown kind, or lacks its pid");
    return needs_rings ? add_place_on_each_cpu(set, target.pid, error)
                       : add_place(set, target.pid, -1, error);
}

static int open_event(struct pfl_set *set, size_t event, struct perflet_error *error)
{
    struct pfl_spec *spec = &set->specs.list.items[event];
    size_t first = event * set->places.count;

    for (size_t i = 0; i < set->places.count; i++) {
        struct pfl_place place = set->places.items[i];
        int group_fd = spec->leader == event ? -1 : pfl_set_fd(set, spec->leader, i);
        int fd;
        /* Only the first place may adapt, since all of them must have the same attributes. */
        do
            fd = pfl_event_open(&spec->attr, place.pid, place.cpu, group_fd, 0);
        while (fd < 0 && i == 0 && pfl_adapt(spec, -fd, &set->notices));
        if (fd < 0) {
            pfl_diagnose_open(spec, -fd, error);
            return fd;
        }
        set->fds[first + i] = fd;
        if (ioctl(fd, PERF_EVENT_IOC_ID, &set->ids[first + i]) < 0)
            return pfl_fail_errno(error, "cannot read the id of '%s'", spec->name);
    }

    spec->attr.known.size = pfl_attr_smallest_size(&spec->attr);
    set->events[event] = (struct perflet_event){
        .name = spec->name,
        .unit = spec->unit,
        .attr = &spec->attr.known,
        .ids = &set->ids[first],
        .id_count = set->places.count,
    };
    return 0;
}

int pfl_set_open(struct pfl_set *set, struct perflet_error *error)
{
    struct pfl_arena *arena = &set->specs.arena;
    size_t count = set->specs.list.count * set->places.count;
    set->events = pfl_arena_allocate(arena, set->specs.list.count * sizeof *set->events);
    set->ids = pfl_arena_allocate(arena, count * sizeof *set->ids);
    if (!set->events || !set->ids)
        return pfl_fail_memory(error);
    set->fds = pfl_arena_allocate(arena, count * sizeof *set->fds);
    if (!set->fds)
        return pfl_fail_memory(error);
    memset(set->fds, -1, count * sizeof *set->fds);

    int result = 0;
    for (size_t event = 0; result == 0 && event < set->specs.list.count; event++)
        result = open_event(set, event, error);
    return result;
}

int pfl_set_control(const struct pfl_set *set, unsigned long request)
{
    for (size_t event = 0; event < set->specs.list.count; event++) {
        if (set->specs.list.items[event].leader != event)
            continue;
        for (size_t place = 0; place < set->places.count; place++)
            if (ioctl(pfl_set_fd(set, event, place), request, 0) < 0)
                return -pfl_errno();
    }
    return 0;
}

void pfl_set_free(struct pfl_set *set)
{
    for (size_t i = set->fds ? set->specs.list.count * set->places.count : 0; i-- > 0;)
        pfl_file_close(&set->fds[i]);
    pfl_specs_free(&set->specs);
    pfl_vector_free(&set->places);
    pfl_notices_free(&set->notices);
    *set = (struct pfl_set){0};
}
