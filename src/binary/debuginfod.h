/* Files from the servers in DEBUGINFOD_URLS, through libdebuginfod, which is loaded on demand. */
#ifndef PFL_BINARY_DEBUGINFOD_H
#define PFL_BINARY_DEBUGINFOD_H

#include "base/notices.h"
#include "binary/image.h"

/*
 * Stores the path of a cached copy of the debug file, or else of the executable; the caller frees
 * it. NULL if no server is set or has it. `notices` may be NULL.
 */
char *pfl_debuginfod_fetch(struct perflet_bytes build_id, bool wants_executable,
                           struct pfl_notices *notices);

#endif
