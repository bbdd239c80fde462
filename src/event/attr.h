#ifndef PFL_EVENT_ATTR_H
#define PFL_EVENT_ATTR_H

#include <perflet/attr.h>

/* A field of a union whose `size` may not be set yet. The field must exist. */
uint64_t pfl_attr_value(const union perflet_attr *attr, const char *field);

/* Whether it is a hardware event whose config is the same on all processors. */
static inline bool pfl_attr_is_generic(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* On a hybrid CPU, the top of the config names a core type. */
static inline bool pfl_attr_is_cycles(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
}

/* Converts attributes from a machine of the other byte order. */
void pfl_attr_swap(union perflet_attr *attr);

struct pfl_version {
    int major, minor;
};

static inline bool pfl_version_is_before(struct pfl_version a, struct pfl_version b)
{
    return a.major != b.major ? a.major < b.major : a.minor < b.minor;
}

/* The field in use that came last, and with which version of Linux; NULL if all are before 5.4. */
const char *pfl_attr_newest(const union perflet_attr *attr, struct pfl_version *since);

#endif
