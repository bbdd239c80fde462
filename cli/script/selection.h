/* The options of `script` that choose samples. */
#ifndef CLI_SCRIPT_SELECTION_H
#define CLI_SCRIPT_SELECTION_H

#include <perflet/samples.h>

enum selection_key {
    BY_PID,
    BY_TID,
    BY_CPU,
    BY_COMM,
    BY_SYMBOL,
    BY_BINARY,
    BY_TIME,
    SELECTION_KEYS,
};

/* A name, or a range of numbers with both its ends. */
struct selection_item {
    const char *name;
    uint64_t first, last;
    double first_share, last_share; /* of the samples' span, for a time given in percent */
};

/* A sample must match one item of each key that has any. All zeros takes every sample. */
struct selection {
    struct selection_item *items[SELECTION_KEYS];
    size_t counts[SELECTION_KEYS];
    bool has_shares;
};

/* Adds the list of one option, and keeps pointers into it. Exits on a mistake. */
void selection_add(struct selection *selection, enum selection_key key, char *list);

/* Turns percentages into times, by reading the recording once. Returns 0 or a negative errno. */
int selection_fix_times(struct selection *selection, const char *path, struct perflet_error *error);

bool selection_has_number(const struct selection *selection, enum selection_key key,
                          uint64_t number);
bool selection_has_sample(const struct selection *selection, struct perflet_samples *samples,
                          const struct perflet_named_sample *sample);
void selection_free(struct selection *selection);

#endif
