/* The names that perflet stores after perf's last section. docs/format.md has the layout. */
#ifndef PFL_PERFDATA_TRAILER_H
#define PFL_PERFDATA_TRAILER_H

#include "base/buffer.h"
#include "perfdata/names.h"

/* Writes a trailer with all the names into an empty buffer. */
void pfl_trailer_encode(const struct pfl_name_set *set, struct pfl_buffer *out);

/*
 * Adds the names in the trailer of a whole file. Returns 0 also if it has none, -EBADMSG if it is
 * damaged, -EOPNOTSUPP if it is from a later version, or -ENOMEM.
 */
int pfl_trailer_decode(struct pfl_cursor file, struct pfl_binaries *binaries,
                       struct pfl_name_set *set);

/* For a file that is unwound on another machine: only what no copy of the binaries can give. */
void pfl_trailer_encode_for_elsewhere(const struct pfl_name_set *set,
                                      const struct pfl_binaries *binaries, struct pfl_buffer *out);

#endif
