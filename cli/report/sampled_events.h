/* The events of a profile as a report shows them: those of a hybrid CPU's core types together. */
#ifndef CLI_REPORT_SAMPLED_EVENTS_H
#define CLI_REPORT_SAMPLED_EVENTS_H

#include <perflet/profile.h>

struct sampled_event {
    const char *name; /* for --event */
    uint64_t samples; /* 0 if an earlier event stands for this one too */
};

/* `index` is that of a summary. */
struct sampled_event sampled_event_at(const struct perflet_profile *profile, size_t index);

#endif
