/*
 * One of several files that a recorder writes. It is a whole recording, with the names of its own
 * samples. Failures are negative errnos.
 */
#ifndef PFL_RECORDER_PART_H
#define PFL_RECORDER_PART_H

#include "sink/file.h"
#include "sink/profile.h"
#include "sink/queue.h"

/* What all parts share. */
struct pfl_part_settings {
    struct pfl_encoder *encoder; /* only for its events; its bytes are another thread's */
    struct pfl_name_cache *names;
    char *const *command_line;
    const char *debug_directories;
    bool compresses;
};

struct pfl_part;

/* The file has a temporary name until it is published. */
int pfl_part_open(const struct pfl_part_settings *settings, const char *path,
                  struct pfl_part **part, struct perflet_error *error);
int pfl_part_publish(struct pfl_part *part, struct perflet_error *error);
void pfl_part_close(struct pfl_part *part);

/* Adds an item of a queue, which has been unpacked into `record`. They come in order of time. */
int pfl_part_add(struct pfl_part *part, const struct pfl_queued *item,
                 const struct perflet_record *record);

/* Adds a record that is no sample and has no bytes; a pfl_record_handler. */
int pfl_part_add_made_up(void *part, const struct perflet_record *record);

/* Writes out what it has. No later record is older than one from before the previous call. */
int pfl_part_end_round(struct pfl_part *part);

/* Completes the file and stores its names. The caller closes the profile, even after a failure. */
int pfl_part_finish(struct pfl_part *part, const struct pfl_totals *totals,
                    struct perflet_profile **profile);

#endif
