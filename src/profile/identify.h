/* Gives mappings the build ids that perf keeps apart from them. Failures are -ENOMEM. */
#ifndef PFL_PROFILE_IDENTIFY_H
#define PFL_PROFILE_IDENTIFY_H

#include "perfdata/reader.h"
#include "process/tasks.h"

/* Fills in the build id of a mapping that has none, if the file has one for its path. */
void pfl_identify_mapping(const struct perflet_reader *reader, struct perflet_mmap *mapping);

/* Adds a kernel with this build id to the binaries, unless it is empty. */
int pfl_identify_kernel(struct pfl_binaries *binaries, struct perflet_bytes build_id);

/* Whether the recording's kernel has another release than the running one, or an unknown one. */
bool pfl_identify_is_other_kernel(const struct perflet_reader *reader);

/* Says what to supply for `count` missing binaries, of which this is one. */
void pfl_identify_note_missing(struct pfl_notices *notices, const struct pfl_binary *binary,
                               size_t count);

/* For a pipe's record of a build id, which comes after the mappings that it is about. */
int pfl_identify_earlier(const struct perflet_reader *reader, struct pfl_tasks *tasks,
                         const struct perflet_record *record);

#endif
