#include "event/set.h"

#include "base/error.h"
#include "base/file.h"
#include "base/options.h"
#include "event/adapt.h"
#include "event/core_driver.h"
#include "event/diagnose.h"
#include "event/parse.h"
#include "event/probe.h"

#include <sys/ioctl.h>
#include <unistd.h>

static int parse(struct perflet_events *set, const char *names,
                 const struct perflet_event_options *options, struct perflet_error *error)
{
    int result = pfl_options_copy(&set->specs.options, sizeof set->specs.options, options, error);
    uint32_t known = PERFLET_EVENT_STRICT | PERFLET_EVENT_CLOCK_FOR_CYCLES;
    if (result == 0 && (set->specs.options.flags & ~known))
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
    union perflet_attr attr = pfl_spec_for_kernel(spec);
    if (spec->stand_in.state == PFL_STAND_IN_MISSING)
        return -ENOENT;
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

/* AMD's core PMU hands precise events on to IBS, which is one of those that take no levels. */
static bool may_refuse_levels(const struct pfl_refusal *refusal)
{
    const struct perf_event_attr *attr = &refusal->spec->attr.known;
    if (pfl_spec_is_on_core(refusal->spec))
        return attr->precise_ip && attr->sample_period && !refusal->opens_alone;
    return attr->type >= PERF_TYPE_MAX && !pfl_refusal_needs_cpus(refusal);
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
    if (first == -EACCES && fd == -EINVAL && may_refuse_levels(refusal)) {
        *spec = asked;
        refusal->code = EACCES;
        fd = first;
    }
    for (size_t i = 0; fd >= 0 && pfl_notices_get(&losses, i); i++)
        pfl_notices_add(&set->notices, "%s", pfl_notices_get(&losses, i));
    pfl_notices_free(&losses);
    return fd;
}

/* Returns how many descriptors it opened, or a negative errno with `refusal` filled in. */
static int open_on_root(struct perflet_events *set, size_t event, const struct pfl_root *root,
                        const pfl_cpus *only, struct pfl_refusal *refusal)
{
    struct pfl_spec *spec = &set->specs.list.items[event];
    int count = 0;
    *refusal = (struct pfl_refusal){.spec = spec, .code = ENODEV, .tid = -1};

    for (size_t place = root->first_place; place < root->end_place; place++) {
        int cpu = set->places.list.items[place].cpu;
        if (cpu >= 0 && only->count && !pfl_cpus_have(only, cpu))
            continue;
        int fd = open_adapting(set, event, place, refusal);
        if (fd == -ESRCH && set->places.kind == PERFLET_TARGET_PROCESS)
            continue; /* that thread has just ended */
        if (fd < 0)
            return fd;
        set->fds.items[place * set->specs.list.count + event] = fd;
        spec->event.id_count++;
        count++;
    }
    /* A core type may have none of the CPUs that were asked for. */
    return count || (spec->is_part && refusal->code == ENODEV) ? count : -refusal->code;
}

/* Whether another part of the event's name is open, or has yet to be tried. */
static bool has_other_part(const struct perflet_events *set, size_t event)
{
    const struct pfl_spec *specs = set->specs.list.items;
    for (size_t i = 0; specs[event].is_part && i < set->specs.list.count; i++)
        if (specs[i].origin == specs[event].origin && (i > event || specs[i].event.id_count))
            return true;
    return false;
}

/* Returns 0 if the others can go on without the event. */
static int take_refusal(struct perflet_events *set, size_t event, struct pfl_refusal *refusal,
                        bool skip_lacking, struct perflet_error *error)
{
    struct pfl_spec *spec = &set->specs.list.items[event];
    /* A breakpoint or a probe that cannot be had is a mistake, not a trait of the machine. */
    bool is_placed = spec->probe || spec->attr.known.type == PERF_TYPE_BREAKPOINT;
    bool is_lack = !is_placed && !spec->event.id_count && pfl_refusal_is_lack(refusal);
    spec->needs_cpus = pfl_refusal_needs_cpus(refusal);
    if (is_lack && skip_lacking)
        return 0;

    struct perflet_error why;
    bool goes_on =
        is_lack && has_other_part(set, event) && !(set->specs.options.flags & PERFLET_EVENT_STRICT);
    if (error || goes_on) {
        refusal->descriptors = set->fds.count;
        pfl_refusal_look_around(refusal);
        pfl_refusal_explain(refusal, goes_on ? &why : error);
    }
    if (goes_on)
        pfl_notices_add(&set->notices, "%s; so only its counterparts on other PMUs are measured",
                        why.message);
    return goes_on ? 0 : -refusal->code;
}

static int open_event(struct perflet_events *set, size_t event, const struct pfl_root *root,
                      bool skip_lacking, struct perflet_error *error)
{
    const char *cpus = set->specs.list.items[event].event.cpus;
    pfl_cpus only = {0};
    struct pfl_refusal refusal;
    int result = cpus ? pfl_cpus_parse(cpus, &only, error) : 0;
    if (result == 0 && open_on_root(set, event, root, &only, &refusal) < 0)
        result = take_refusal(set, event, &refusal, skip_lacking, error);
    pfl_vector_free(&only);
    return result;
}

/*
 * When a task gives the CPU to its own child, the kernel swaps their events instead of switching
 * them. For inherit_stat it swaps the counts back, but pairs the events by an order that differs
 * between those that were opened and their copies. An event that is not inherited prevents the
 * swap.
 */
static int guard_task_counts(struct perflet_events *set, struct perflet_error *error)
{
    bool counts_tasks = false;
    pfl_vector_each (spec, &set->specs.list)
        counts_tasks |= spec->attr.known.inherit && spec->attr.known.inherit_stat;

    union perflet_attr attr = pfl_event_modest();
    for (size_t place = set->guards.count; counts_tasks && place < set->places.list.count;
         place++) {
        if (!pfl_vector_push(&set->guards, -1))
            return pfl_fail_memory(error);
        int fd = place % set->places.cpu_count ? -ESRCH
                                               : pfl_places_open(&set->places, place, &attr, -1);
        if (fd < 0 && fd != -ESRCH) {
            pfl_error_set_system(error, -fd, "cannot keep the counts of tasks apart");
            return fd;
        }
        set->guards.items[place] = fd;
    }
    return 0;
}

int pfl_set_open_root(struct perflet_events *set, struct pfl_root *root,
                      const struct pfl_set_request *request, struct perflet_error *error)
{
    int result = pfl_places_add(&set->places, root, error);
    if (result < 0 || root->first_place == root->end_place)
        return result;
    while (set->fds.count < root->end_place * set->specs.list.count)
        if (!pfl_vector_push(&set->fds, -1))
            return pfl_fail_memory(error);

    for (size_t event = 0; result == 0 && event < set->specs.list.count; event++)
        result = open_event(set, event, root, request->skip_lacking, error);
    if (result == 0)
        result = guard_task_counts(set, error);
    if (result == 0 && request->places_changed)
        request->places_changed(set, root->first_place, request->context);
    return result;
}

/* Members go before their leaders, which would else leave them running on their own. */
static void close_from(struct perflet_events *set, size_t place)
{
    while (set->guards.count > place)
        pfl_file_close(&set->guards.items[--set->guards.count]);
    while (set->fds.count > place * set->specs.list.count) {
        size_t last = --set->fds.count;
        set->specs.list.items[last % set->specs.list.count].event.id_count -=
            set->fds.items[last] >= 0;
        pfl_file_close(&set->fds.items[last]);
    }
}

void pfl_set_close_root(struct perflet_events *set, struct pfl_root *root,
                        const struct pfl_set_request *request)
{
    set->places.list.count = root->end_place = root->first_place;
    if (request->places_changed)
        request->places_changed(set, root->first_place, request->context);
    close_from(set, root->first_place);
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

int pfl_set_prepare(struct perflet_events *set, const struct pfl_set_request *request, bool split,
                    struct perflet_error *error)
{
    int result = parse(set, request->names, request->options, error);
    if (split)
        split_weak_groups(set);
    if (result == 0)
        result = pfl_places_init(&set->places, request->target, request->needs_rings, error);
    if (result == 0)
        result = request->plan(set, request->context, error);
    if (result == 0)
        result = pfl_core_driver_fit(&set->specs, error);

    for (size_t event = 0; result == 0 && event < set->specs.list.count; event++) {
        struct pfl_spec *spec = &set->specs.list.items[event];
        spec->attr.known.disabled = 1;
        spec->attr.known.enable_on_exec = set->places.kind == PERFLET_TARGET_COMMAND;
        if (pfl_places_are_inherited(&set->places))
            result = plan_inheritance(set, event, error);
        if (result == 0 && set->specs.options.adjust)
            set->specs.options.adjust(spec->event.name, &spec->attr, set->specs.options.context);
    }
    return result;
}

int pfl_set_publish(struct perflet_events *set, struct perflet_error *error)
{
    for (size_t event = 0; event < set->specs.list.count; event++) {
        struct pfl_spec *spec = &set->specs.list.items[event];
        uint64_t *id = pfl_arena_allocate(&set->specs.arena, set->places.list.count * sizeof *id);
        if (!id)
            return pfl_fail_memory(error);
        spec->event.ids = id;
        for (size_t place = 0; place < set->places.list.count; place++)
            if (pfl_set_fd(set, event, place) >= 0)
                ioctl(pfl_set_fd(set, event, place), PERF_EVENT_IOC_ID, id++);
        publish(spec);
    }
    return 0;
}

void pfl_set_free(struct perflet_events *set)
{
    close_from(set, 0);
    pfl_vector_free(&set->fds);
    pfl_vector_free(&set->guards);
    pfl_specs_free(&set->specs);
    pfl_places_free(&set->places);
    pfl_notices_free(&set->notices);
    *set = (struct perflet_events){0};
}
