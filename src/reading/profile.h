/* A file, through the pipeline, to a profile. */
#ifndef PFL_READING_PROFILE_H
#define PFL_READING_PROFILE_H

#include "source/file.h"

/* `source` is all zeros, and needs freeing afterwards. Its cache then has the profile's names. */
int pfl_profile_read(struct pfl_file_source *source, struct perflet_reader *reader,
                     const struct perflet_profile_options *options,
                     struct perflet_profile **profile, struct perflet_error *error);

#endif
