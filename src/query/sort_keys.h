/* The keys by which a table can group samples. They have perf's names. */
#ifndef PFL_QUERY_SORT_KEYS_H
#define PFL_QUERY_SORT_KEYS_H

#include "base/arena.h"

#include <perflet/base.h>

enum pfl_sort_key {
    PFL_KEY_PID,
    PFL_KEY_TID,
    PFL_KEY_COMM,
    PFL_KEY_CMDLINE,
    PFL_KEY_CPU,
    PFL_KEY_LABEL,
    PFL_KEY_DSO, /* from here on they are of a frame, not of a whole stack */
    PFL_KEY_SYM,
    PFL_KEY_SRCLINE,
    PFL_KEY_SRCFILE,
    PFL_SORT_KEYS
};

struct pfl_sort_keys {
    enum pfl_sort_key list[PFL_SORT_KEYS];
    const char *names[PFL_SORT_KEYS], *titles[PFL_SORT_KEYS];
    size_t count;
    bool has_code; /* one is of a frame */
};

/* Reads a list with commas, which may be NULL. For a store, any other word is a label's key. */
int pfl_sort_keys_read(struct pfl_sort_keys *keys, const char *text, bool is_for_store,
                       struct pfl_arena *arena, struct perflet_error *error);

/* The key of that name, or else PFL_KEY_LABEL. */
enum pfl_sort_key pfl_sort_key_find(const char *name);

#endif
