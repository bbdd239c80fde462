/*
 * Labels, such as a sample's host and program. A set is the strings key, value, key, value and so
 * on, each with its terminator, and then an empty key. NULL is an empty set too.
 */
#ifndef PFL_BASE_LABEL_SET_H
#define PFL_BASE_LABEL_SET_H

#include "base/buffer.h"

#include <string.h>

static inline const char *pfl_label_value(const char *key)
{
    return key + strlen(key) + 1;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `key` is a declarator
#define pfl_label_set_each(key, set) \
    for (const char *key = (set); key && *key; key = pfl_label_value(pfl_label_value(key)))
// NOLINTEND(bugprone-macro-parentheses)

/* Without the empty key at the end, which a pool or an arena adds to its copy. */
static inline size_t pfl_label_set_size(const char *set)
{
    size_t size = 0;
    pfl_label_set_each (key, set)
        size += strlen(key) + strlen(pfl_label_value(key)) + 2;
    return size;
}

/* "" if the set lacks the key. */
static inline const char *pfl_label_set_get(const char *set, const char *wanted)
{
    pfl_label_set_each (key, set)
        if (strcmp(key, wanted) == 0)
            return pfl_label_value(key);
    return "";
}

/* An empty value is the same as no label. */
static inline void pfl_label_set_put(struct pfl_buffer *set, const char *key, const char *value)
{
    if (*key && *value) {
        pfl_buffer_string(set, key);
        pfl_buffer_string(set, value);
    }
}

#endif
