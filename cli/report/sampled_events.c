#include "report/sampled_events.h"

#include <string.h>

/* As cpu_core/cycles/u and cpu_atom/cycles/u are. */
static bool are_twins(const char *a, const char *b)
{
    return strchr(a, '/') && strchr(b, '/') && strcmp(a, b) != 0 &&
           strcmp(strchr(a, '/'), strchr(b, '/')) == 0;
}

struct sampled_event sampled_event_at(const struct perflet_profile *profile, size_t index)
{
    const struct perflet_summary *own = perflet_profile_summary(profile, index);
    const char *name = own->event->name;
    struct sampled_event event = {name, own->samples};
    const struct perflet_summary *other;
    for (size_t i = 0; (other = perflet_profile_summary(profile, i)); i++) {
        if (!are_twins(name, other->event->name))
            continue;
        if (i < index)
            return (struct sampled_event){name, 0};
        event = (struct sampled_event){strchr(name, '/') + 1, event.samples + other->samples};
    }
    return event;
}
