/* Filling stores, asking them, and a receiver for what an exporter posts. */
#ifndef TESTS_SUPPORT_STORES_H
#define TESTS_SUPPORT_STORES_H

#include "invented.h"

#include <perflet/store.h>

#define SECOND UINT64_C(1000000000)
#define ODD_LABEL "a'b\"\\N\\\t{p0:String}; DROP TABLE samples; --,%41&\033[2J\xff=z"

/* The story of invented.h: 1,000 samples, 1 s on the CPU. It lasts until the next call. */
struct perflet_profile *story_at(uint64_t time);

/* Notices are appended to `exporter_notices`. */
extern char exporter_notices[4096];
struct perflet_exporter *open_exporter(const char *address,
                                       struct perflet_exporter_options options);

/* Delivers the story so many times, ten seconds apart. */
void export_stories(const char *address, const char *const *labels, uint64_t time, size_t count);

/* Of the time on the CPU that meets the conditions; all zeros if there is none. */
struct perflet_summary store_summary(const char *address, const char *const *conditions);

/* That the store gives back the story with hostile names and labels, as a recording has it. */
void expect_round_trip(const char *address);

/* That selections, sorting, listing and comparing work, after putting batches into an empty store.
 */
void expect_questions_answered(const char *address);

size_t count_files(const char *pattern);

/* See receiver.py. `certificate` may be NULL. */
struct receiver {
    struct process process;
    const char *directory;
    int port;
};

struct receiver start_receiver(const char *directory, const char *mode, const char *certificate);
void set_mode(const struct receiver *receiver, const char *mode);

/* Makes a certificate for 127.0.0.1, with its key. Returns its path. */
const char *make_certificate(void);

#endif
