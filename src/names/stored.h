/* The sections of a recording's trailer that hold names. docs/format.md has the layout. */
#ifndef PFL_NAMES_STORED_H
#define PFL_NAMES_STORED_H

#include "names/cache.h"
#include "perfdata/trailer.h"

/* Appends the sections for all binaries, or only for those that no file elsewhere could name. */
void pfl_stored_names_save(const struct pfl_name_cache *cache, bool includes_files,
                           struct pfl_buffer *out);

/* Appends a copy of each vdso, for a recording that is unwound on another machine. */
void pfl_stored_names_save_vdsos(const struct pfl_binaries *binaries, struct pfl_buffer *out);

/* Whether pfl_stored_names_save() writes sections of this kind. */
bool pfl_stored_names_has_kind(uint32_t kind);

/*
 * Takes in a section, unless it is of another kind. `end` is when the recording ended on this
 * machine, by the wall clock, or 0. Returns 0, -EBADMSG or -ENOMEM.
 */
int pfl_stored_names_restore(struct pfl_name_cache *cache, struct pfl_binaries *binaries,
                             uint32_t kind, struct pfl_cursor section, time_t end);

#endif
