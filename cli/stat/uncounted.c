#include "stat/uncounted.h"

#include "common/cli.h"

#include <math.h>

#define BEFORE_EXEC 0.003 /* seconds that a command may use before its counters start */

double counted_seconds(const struct perflet_counters *counters)
{
    const struct perflet_count *count;
    for (size_t i = 0; counters && (count = perflet_counters_get(counters, i)); i++)
        if (!count->event->cpus && count->event->attr->inherit &&
            count->time_running == count->time_enabled &&
            !(count->flags & PERFLET_COUNT_UNSUPPORTED))
            return (double)count->time_running / 1e9;
    return NAN;
}

/* Parts of exits and context switches are outside the events, so some system time is normal. */
void say_if_uncounted(const char *name, double counted, double user, double system)
{
    double used = user + system;
    if (used - counted > BEFORE_EXEC + fmin(system, used / 3))
        cli_say("the counts cover only %.3f s of the %.3f s of CPU time that %s used: the kernel "
                "cannot follow a program that is setuid, setgid or unreadable, nor all of an exit "
                "or a context switch",
                counted, used, name);
}
