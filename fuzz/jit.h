/* For the targets whose input names JIT code. */
#ifndef FUZZ_JIT_H
#define FUZZ_JIT_H

#include "fuzz.h"

#include "runtime/code_map.h"

static inline void load_jit(int (*parse)(struct pfl_code_map *, struct pfl_cursor),
                            struct pfl_cursor contents)
{
    struct pfl_code_map map = {0};
    require(parse(&map, contents) == 0 && pfl_code_map_index(&map) == 0);
    pfl_vector_each (function, &map.functions) {
        uint64_t first = function->overlaps ? function->offset : function->start;
        uint64_t within;
        require(pfl_code_map_find(&map, first, &within) == function && within == 0);
        require(pfl_code_map_find(&map, first + function->size - 1, &within) == function);
        touch_text(function->name);
    }
    pfl_code_map_free(&map);
}

#endif
