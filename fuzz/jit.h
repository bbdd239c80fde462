/* For the targets whose input names JIT code. */
#ifndef FUZZ_JIT_H
#define FUZZ_JIT_H

#include "fuzz.h"

#include "binary/jit.h"

static inline void load_jit(struct pfl_cursor contents, bool is_dump)
{
    struct pfl_jit *jit = pfl_jit_create(1, 0);
    require(jit && pfl_jit_add_file(jit, contents, is_dump) == 0);
    pfl_vector_each (function, &jit->functions) {
        require(pfl_jit_find(jit, function->start) == function);
        require(pfl_jit_find(jit, function->start + function->size - 1) == function);
        touch_text(function->name);
    }
    pfl_jit_destroy(jit);
}

#endif
