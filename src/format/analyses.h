/*
 * One writer for each analysis. They return 0, -ENOMEM, or another negative errno after filling the
 * walk's error. Errors in writing stay in the stream.
 */
#ifndef PFL_FORMAT_ANALYSES_H
#define PFL_FORMAT_ANALYSES_H

#include "query/sample_walk.h"

int pfl_write_branches(struct pfl_sample_walk *walk, FILE *stream);
int pfl_write_memory(struct pfl_sample_walk *walk, FILE *stream);
int pfl_write_llvm_sample(struct pfl_sample_walk *walk, FILE *stream);

#endif
