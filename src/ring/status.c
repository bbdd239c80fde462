#include "ring/status.h"

#include <unistd.h>

enum {
    LARGEST_READING = 16 << 10,
};

/*
 * A lone reading is "count, enabled, running, id, lost". A group's is "members, enabled, running",
 * and then "count, id, lost" for each member, its leader first.
 */
struct pfl_event_status pfl_event_status_of(int fd, uint64_t format)
{
    uint64_t words[LARGEST_READING / 8];
    if (fd < 0 || read(fd, words, sizeof words) <= (ssize_t)8 * __builtin_popcountll(format))
        return (struct pfl_event_status){0};

    const uint64_t *word = words;
    struct pfl_event_status status = {.count = *word++};
    status.time_enabled = format & PERF_FORMAT_TOTAL_TIME_ENABLED ? *word++ : 0;
    status.time_running = format & PERF_FORMAT_TOTAL_TIME_RUNNING ? *word++ : 0;
    status.count = format & PERF_FORMAT_GROUP ? *word++ : status.count;
    word += (format & PERF_FORMAT_ID) != 0;
    status.lost = format & PFL_FORMAT_LOST ? *word : 0;
    return status;
}
