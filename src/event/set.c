#include "event/set.h"

#include "base/error.h"
#include "base/file.h"
#include "base/options.h"
#include "event/adapt.h"
#include "event/births.h"
#include "event/diagnose.h"
#include "event/parse.h"
#include "event/probe.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MOST_TRIES = 20, /* to find a process at a moment when it makes no thread */
    MOST_WORK = 500, /* threads visited in all those tries, since samples pile up meanwhile */
};

static int parse(struct perflet_events *set, const char *names,
                 const struct perflet_event_options *options, struct perflet_error *error)
{
    int result = pfl_options_copy(&set->specs.options, sizeof set->specs.options, options, error);
    if (result == 0 && (set->specs.options.flags & ~(uint32_t)PERFLET_EVENT_STRICT))
        return pfl_fail(error, EINVAL, "the event flags %#x are unknown", set->specs.options.flags);
    return result < 0 ? result : pfl_specs_parse(&set->specs, names ? names : "", error);
}

static void publish(struct pfl_spec *spec)
{
    spec->attr.known.size = pfl_attr_smallest_size(&spec->attr);
    spec->event.attr = &spec->attr.known;
}

int perflet_events_parse(const char *names, const struct perflet_event_options *options,
                         struct perflet_events **parsed, struct perflet_error *error)
{
    struct perflet_events *set = calloc(1, sizeof *set);
    int result = set ? parse(set, names, options, error) : pfl_fail_memory(error);
    if (result < 0)
        perflet_events_close(set);
    else
        pfl_vector_each (spec, &set->specs.list)
            publish(spec);
    *parsed = result < 0 ? NULL : set;
    return result;
}

void perflet_events_close(struct perflet_events *set)
{
    if (set)
        pfl_set_free(set);
    free(set);
}

const struct perflet_event *perflet_events_get(const struct perflet_events *set, size_t index)
{
    return index < set->specs.list.count ? &set->specs.list.items[index].event : NULL;
}

int pfl_set_leader_fd(const struct perflet_events *set, size_t event, size_t place)
{
    for (size_t i = set->specs.list.items[event].event.leader; i <= event; i++)
        if (pfl_set_fd(set, i, place) >= 0)
            return pfl_set_fd(set, i, place);
    return -1;
}

/* Only a leader is started and stopped, and only it may be pinned. */
static int open_at(const struct perflet_events *set, const struct pfl_spec *spec, size_t place,
                   int group_fd)
{
    union perflet_attr attr = spec->attr;
    if (group_fd >= 0)
        attr.known.disabled = attr.known.enable_on_exec = attr.known.pinned = attr.known.exclusive =
            0;
    return pfl_places_open(&set->places, place, &attr, group_fd);
}

static bool opens_alone(const struct perflet_events *set, const struct pfl_spec *spec, size_t place)
{
    int fd = open_at(set, spec, place, -1);
    return fd >= 0 && close(fd) == 0;
}

/*
 * Returns the descriptor, or a negative errno with `refusal` filled in. Only an event that is not
 * open anywhere yet may adapt, since all its places must have the same attributes.
 */
static int open_adapting(struct perflet_events *set, size_t event, size_t place,
                         struct pfl_refusal *refusal)
{
    struct pfl_spec *spec = &set->specs.list.items[event];
    struct pfl_spec asked = *spec;
    struct pfl_notices losses = {0};
    bool may_adapt = !spec->event.id_count && !(set->specs.options.flags & PERFLET_EVENT_STRICT);
    int group_fd = pfl_set_leader_fd(set, event, place);
    int first = open_at(set, spec, place, group_fd);
    int fd = first;
    while (fd < 0 && may_adapt && pfl_adapt(spec, -fd, &losses))
        fd = open_at(set, spec, place, group_fd);

    *refusal =
        (struct pfl_refusal){.spec = spec, .code = -fd, .tid = set->places.list.items[place].tid};
    refusal->opens_alone = fd < 0 && group_fd >= 0 && opens_alone(set, spec, place);
    set->wants_split |= refusal->opens_alone && may_adapt && spec->is_weak;

    /* Some PMUs cannot leave the kernel out. What stands in the way is then the first refusal. */
    if (first == -EACCES && fd == -EINVAL && spec->attr.known.type >= PERF_TYPE_MAX) {
        *spec = asked;
        refusal->code = EACCES;
        fd = first;
    }
    for (size_t i = 0; fd >= 0 && pfl_notices_get(&losses, i); i++)
        pfl_notices_add(&set->notices, "%s", pfl_notices_get(&losses, i));
    pfl_notices_free(&losses);
    return fd;
}

static int open_everywhere(struct perflet_events *set, size_t event, const pfl_cpus *only,
                           struct pfl_refusal *refusal)
{
    struct pfl_spec *spec = &set->specs.list.items[event];
    size_t count = set->places.list.count;
    uint64_t *ids = pfl_arena_allocate(&set->specs.arena, count * sizeof *ids);
    spec->event.ids = ids;
    *refusal = (struct pfl_refusal){.spec = spec, .code = ids ? ENODEV : ENOMEM, .tid = -1};

    for (size_t place = 0; ids && place < count; place++) {
        int cpu = set->places.list.items[place].cpu;
        if (cpu >= 0 && only->count && !pfl_cpus_have(only, cpu))
            continue;
        int fd = open_adapting(set, event, place, refusal);
        if (fd == -ESRCH && set->places.kind == PERFLET_TARGET_PROCESS)
            continue; /* that thread has just ended */
        if (fd < 0)
            return fd;
        set->fds[event * count + place] = fd;
        ioctl(fd, PERF_EVENT_IOC_ID, &ids[spec->event.id_count++]);
    }
    /* A core type may have none of the CPUs that were asked for. */
    return spec->event.id_count || (spec->part_of && refusal->code == ENODEV) ? 0 : -refusal->code;
}

static int open_event(struct perflet_events *set, size_t event, bool skip_lacking,
                      struct perflet_error *error)
{
    struct pfl_spec *spec = &set->specs.list.items[event];
    if (set->specs.options.adjust)
        set->specs.options.adjust(spec->event.name, &spec->attr, set->specs.options.context);

    pfl_cpus only = {0};
    struct pfl_refusal refusal;
    int result = spec->event.cpus ? pfl_cpus_parse(spec->event.cpus, &only, error) : 0;
    if (result == 0 && (result = open_everywhere(set, event, &only, &refusal)) < 0) {
        /* A breakpoint or a probe that cannot be had is a mistake, not a trait of the machine. */
        bool is_placed = spec->probe || spec->attr.known.type == PERF_TYPE_BREAKPOINT;
        if (skip_lacking && !is_placed && !spec->event.id_count && pfl_refusal_is_lack(&refusal)) {
            result = 0;
        } else if (error) {
            refusal.descriptors = set->specs.list.count * set->places.list.count;
            pfl_refusal_look_around(&refusal);
            pfl_refusal_explain(&refusal, error);
        }
    }
    pfl_vector_free(&only);
    publish(spec);
    return result;
}

/* A group is inherited as a whole, or not at all. */
static int plan_inheritance(struct perflet_events *set, size_t event, struct perflet_error *error)
{
    static const char loss[] =
        "cannot follow new threads and children, because the kernel cannot pass a probe on";
    static const char remedy[] =
        "measure a cgroup or CPUs, or make it a tracepoint with 'perf probe'";

    struct pfl_spec *specs = set->specs.list.items;
    size_t leader = specs[event].event.leader;
    bool inherits = leader == event || specs[leader].attr.known.inherit;
    for (size_t i = event;
         leader == event && i < set->specs.list.count && specs[i].event.leader == leader; i++)
        inherits &= pfl_probe_make_inheritable(&specs[i]);
    specs[event].attr.known.inherit = inherits;
    if (inherits)
        return 0;

    pfl_notices_add(&set->notices, "'%s' %s: %s", specs[event].event.name, loss, remedy);
    if (!(set->specs.options.flags & PERFLET_EVENT_STRICT))
        return 0;
    pfl_error_set(error, EOPNOTSUPP, "'%s' %s", specs[event].event.name, loss);
    pfl_error_remedy(error, "%s", remedy);
    return -EOPNOTSUPP;
}

static void split_weak_groups(struct perflet_events *set)
{
    for (size_t i = 0; i < set->specs.list.count; i++)
        if (set->specs.list.items[i].is_weak)
            set->specs.list.items[i].event.leader = i;
    pfl_notices_add(&set->notices,
                    "a weak group is too big, so the events of weak groups count apart");
}

static int open_once(struct perflet_events *set, const struct pfl_set_request *request, bool split,
                     struct perflet_error *error)
{
    int result = parse(set, request->names, request->options, error);
    if (split)
        split_weak_groups(set);
    if (result == 0)
        result = pfl_places_find(&set->places, request->target, request->needs_rings, error);
    if (result == 0)
        result = request->plan(set, request->context, error);
    if (result < 0)
        return result;

    size_t count = set->specs.list.count * set->places.list.count;
    set->fds = pfl_arena_allocate(&set->specs.arena, count * sizeof *set->fds);
    if (!set->fds)
        return pfl_fail_memory(error);
    memset(set->fds, -1, count * sizeof *set->fds);

    for (size_t event = 0; result == 0 && event < set->specs.list.count; event++) {
        struct perf_event_attr *attr = &set->specs.list.items[event].attr.known;
        attr->disabled = 1;
        attr->enable_on_exec = set->places.kind == PERFLET_TARGET_COMMAND;
        if (pfl_places_are_inherited(&set->places))
            result = plan_inheritance(set, event, error);
        if (result == 0)
            result = open_event(set, event, request->skip_lacking, error);
    }
    return result;
}

static bool missed_a_thread(const struct pfl_places *places)
{
    if (places->kind != PERFLET_TARGET_PROCESS)
        return false;
    if (!pfl_births_happened(places))
        pfl_births_await_threads(places->pid);
    return pfl_births_happened(places);
}

/*
 * A thread that is born while the events are being opened may have inherited all, some or none of
 * them, and nothing tells which. So it all starts again until none was, also if all the older ones
 * have ended.
 */
int pfl_set_open(struct perflet_events *set, const struct pfl_set_request *request,
                 struct perflet_error *error)
{
    bool split = false;
    for (int tries = 1;; tries++) {
        int result = open_once(set, request, split, error);
        if (set->wants_split && !split) {
            split = true;
        } else if ((result < 0 && result != -ESRCH) || !missed_a_thread(&set->places)) {
            return result;
        } else if (tries >= MOST_TRIES) {
            pfl_notices_add(&set->notices,
                            "process %d makes threads so fast that one may have been missed",
                            set->places.pid);
            return result;
        }
        pfl_set_free(set);
    }
}

static int switch_once(const struct perflet_events *set, bool on, size_t which)
{
    unsigned request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
    for (size_t event = 0; event < set->specs.list.count; event++) {
        for (size_t place = 0; place < set->places.list.count; place++) {
            int fd = pfl_set_fd(set, event, place);
            bool is_meant = which == PFL_SET_LEADERS
                                ? fd == pfl_set_leader_fd(set, event, place)
                                : which == event || which == PERFLET_ALL_EVENTS;
            if (fd >= 0 && is_meant && ioctl(fd, request, 0) < 0)
                return -pfl_errno();
        }
    }
    return 0;
}

/* A thread that one pass missed may be cloning during the next, so two must see no new thread. */
static int switch_until_settled(const struct perflet_events *set, bool on, size_t which)
{
    uint64_t digests[2] = {0};
    int result = 0;
    for (uint64_t tries = 0, work = 0; result == 0 && tries < MOST_TRIES && work < MOST_WORK;
         tries++) {
        struct pfl_census census = pfl_births_await_copies(set->places.pid);
        if (tries >= 2 && census.digest == digests[tries % 2])
            break;
        digests[tries % 2] = census.digest;
        work += census.threads;
        result = switch_once(set, on, which);
    }
    return result;
}

/*
 * The kernel misses a copy that a clone() is making just then, which keeps the old state and passes
 * it on for good. So inherited events are switched again. A process that measures itself looks for
 * new threads while the events are off, so as not to count that.
 */
int pfl_set_switch(const struct perflet_events *set, bool on, size_t which)
{
    const struct pfl_places *places = &set->places;
    if (!pfl_places_are_inherited(places))
        return switch_once(set, on, which);

    bool is_quiet = on && places->pid == getpid() && !pfl_births_happened(places);
    int result = switch_once(set, on, which);
    if (result < 0)
        return result;
    return is_quiet || !pfl_births_happened(places) ? switch_once(set, on, which)
                                                    : switch_until_settled(set, on, which);
}

void pfl_set_free(struct perflet_events *set)
{
    for (size_t i = set->fds ? set->specs.list.count * set->places.list.count : 0; i-- > 0;)
        pfl_file_close(&set->fds[i]);
    pfl_specs_free(&set->specs);
    pfl_places_free(&set->places);
    pfl_notices_free(&set->notices);
    *set = (struct perflet_events){0};
}
