/* Finds the file that holds what was stripped from a binary. */
#ifndef PFL_BINARY_DEBUG_FILE_H
#define PFL_BINARY_DEBUG_FILE_H

#include "base/notices.h"
#include "binary/image.h"

/*
 * Looks by build id and by .gnu_debuglink, in `directories` (separated by colons; may be NULL) and
 * then in the system's. A file from another build is refused with a notice. The caller closes the
 * result, which is NULL if there is none.
 */
struct pfl_image *pfl_debug_file_find(const struct pfl_image *image, const char *path,
                                      const char *directories, struct pfl_notices *notices);

#endif
