/* Lines that tell the user what was given up. All zeros is an empty list. */
#ifndef PFL_BASE_NOTICES_H
#define PFL_BASE_NOTICES_H

#include "base/pool.h"

struct pfl_notices {
    struct pfl_pool lines;
};

/* A line that is already there is not repeated. */
void pfl_notices_add(struct pfl_notices *notices, const char *format, ...) PFL_PRINTF(2);

void pfl_notices_add_all(struct pfl_notices *notices, const struct pfl_notices *others);

/* NULL past the last. */
const char *pfl_notices_get(const struct pfl_notices *notices, size_t index);
void pfl_notices_free(struct pfl_notices *notices);

#endif
