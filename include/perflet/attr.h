/*
 * Every field of perf_event_attr up to Linux 6.19, by the kernel's name for it, however old the
 * system's <linux/perf_event.h> is.
 */
#ifndef PERFLET_ATTR_H
#define PERFLET_ATTR_H

#include <perflet/base.h>

#include <linux/perf_event.h>

/* Attributes with room for the fields that are newer than the header. */
union perflet_attr {
    struct perf_event_attr known;
    uint8_t bytes[256];
};

/* These return -ENOENT for an unknown field. `attr->size` says how much of `attr` is valid. */
PERFLET_API int perflet_attr_get(const struct perf_event_attr *attr, const char *field,
                                 uint64_t *value);

/* Raises `size` to cover the field. -ERANGE if the value does not fit. */
PERFLET_API int perflet_attr_set(union perflet_attr *attr, const char *field, uint64_t value);

/* The name of the field at `index`, or NULL past the last. Of a union, only the first is listed. */
PERFLET_API const char *perflet_attr_field(size_t index);

#endif
