/* Gives each call of the evaluator in a sample its Python frames. */
#ifndef PFL_LANGUAGE_CPYTHON_STACK_H
#define PFL_LANGUAGE_CPYTHON_STACK_H

#include "language/cpython/state.h"

/* There is at least one activation. With `has_root`, the last is the outermost of its thread. */
void pfl_python_splice_stack(struct pfl_language_process *process,
                             const struct perflet_record *record, const struct pfl_chain *chain,
                             bool has_root);

#endif
