/* Finds the files in which a process names its JIT code, and judges whether they are its own. */
#ifndef PFL_BINARY_JIT_FILES_H
#define PFL_BINARY_JIT_FILES_H

#include "binary/jit.h"

/*
 * For a live process, whenever it was sampled: notes where its files are, and how far its map has
 * grown, which tells when each line came.
 */
void pfl_jit_files_watch(struct pfl_jit *jit);

/* Opens the jitdump, or else the perf map. A negative errno if there is none to be trusted. */
int pfl_jit_files_open(struct pfl_jit *jit, const char *root, bool *is_dump);

#endif
