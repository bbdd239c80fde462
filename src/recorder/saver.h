/*
 * Writes a recording as several files, on a thread of its own, so that looking up a file's names
 * never holds up the rings. A flight recorder keeps a backlog, and writes that when a file is due.
 * Any other writes each record at once, and moves on to a new file when one is due.
 */
#ifndef PFL_RECORDER_SAVER_H
#define PFL_RECORDER_SAVER_H

#include "recorder/part.h"
#include "source/rings.h"

struct pfl_saver;

static inline bool pfl_saver_is_wanted(const struct perflet_recorder_options *options)
{
    return options->keep_time || options->switch_time || options->switch_size ||
           options->trigger_wait;
}

/* Adds its sink to the source's pipeline. The source and the settings' parts must outlive it. */
int pfl_saver_open(const struct perflet_recorder_options *options,
                   struct pfl_part_settings settings, struct pfl_ring_source *rings,
                   struct pfl_saver **saver, struct perflet_error *error);

/* The source must have stopped. */
void pfl_saver_close(struct pfl_saver *saver);

/* If its thread fails, it makes the source's `stopped_fd` readable. */
int pfl_saver_start(struct pfl_saver *saver, struct perflet_error *error);

/* Makes a file due now. For any thread, and for signal handlers. */
void pfl_saver_request(const struct pfl_saver *saver);

/* Once the source has stopped: takes the last records, and ends the thread. */
int pfl_saver_stop(struct pfl_saver *saver, struct perflet_error *error);

/* After that: writes the last file, with these notices. The caller closes its profile. */
int pfl_saver_finish(struct pfl_saver *saver, const struct pfl_notices *notices,
                     struct perflet_profile **profile, struct perflet_error *error);

#endif
