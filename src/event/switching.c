#include "event/switching.h"

#include "base/error.h"
#include "event/births.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MOST_TRIES = 20, /* to find the processes at a moment when they make no thread */
    MOST_WORK = 500, /* threads visited in all those tries, since samples pile up meanwhile */
};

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
        struct pfl_census census = pfl_births_await_copies(&set->places);
        if (tries >= 2 && census.digest == digests[tries % 2])
            break;
        digests[tries % 2] = census.digest;
        work += census.threads;
        result = switch_once(set, on, which);
    }
    return result;
}

static bool has_new_threads(const struct pfl_places *places)
{
    pfl_vector_each (root, &places->roots)
        if (root->end_place > root->first_place && pfl_births_happened(places, root))
            return true;
    return false;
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

    bool is_own = places->roots.count == 1 && places->roots.items->pid == getpid();
    bool is_quiet = on && is_own && !has_new_threads(places);
    int result = switch_once(set, on, which);
    if (result < 0)
        return result;
    bool may_race = (places->flags & PERFLET_TARGET_TREE) || (!is_quiet && has_new_threads(places));
    return may_race ? switch_until_settled(set, on, which) : switch_once(set, on, which);
}
