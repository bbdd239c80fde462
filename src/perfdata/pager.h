/*
 * Pages a mapped file in ahead of its reader and out behind it, on a thread of its own. With copies
 * of stacks in the file, that is a fifth of the work of reading.
 */
#ifndef PFL_PERFDATA_PAGER_H
#define PFL_PERFDATA_PAGER_H

#include "base/cursor.h"

struct pfl_pager;

/* NULL without memory or a thread. It must be stopped before the file is unmapped. */
struct pfl_pager *pfl_pager_start(struct pfl_cursor file);
void pfl_pager_stop(struct pfl_pager *pager);

/* Tells that the reader is at `offset`, and needs nothing below `needed`. */
void pfl_pager_follow(struct pfl_pager *pager, size_t needed, size_t offset);

#endif
