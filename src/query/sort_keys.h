/* The keys by which a table can group samples. They have perf's names. */
#ifndef PFL_QUERY_SORT_KEYS_H
#define PFL_QUERY_SORT_KEYS_H

#include <perflet/base.h>

enum pfl_sort_key {
    PFL_KEY_PID,
    PFL_KEY_TID,
    PFL_KEY_COMM,
    PFL_KEY_CMDLINE,
    PFL_KEY_CPU,
    PFL_KEY_DSO, /* from here on they are of a frame, not of a whole stack */
    PFL_KEY_SYM,
    PFL_KEY_SRCLINE,
    PFL_KEY_SRCFILE,
    PFL_SORT_KEYS
};

struct pfl_sort_keys {
    enum pfl_sort_key list[PFL_SORT_KEYS];
    size_t count;
    bool has_code; /* one is of a frame */
};

/* Reads a list with commas, which may be NULL. */
int pfl_sort_keys_read(struct pfl_sort_keys *keys, const char *text, struct perflet_error *error);

const char *pfl_sort_key_name(enum pfl_sort_key key);
const char *pfl_sort_key_title(enum pfl_sort_key key);

#endif
