/*
 * Finds the code that a frame was running. The collector frees and moves code, and other code takes
 * its place, between a sample and its unwinding too. So code is surely the sample's only if it was
 * in place both before and after the sample, or if the frame's closure leads to the same function.
 */
#ifndef PFL_LANGUAGE_V8_CODE_CACHE_H
#define PFL_LANGUAGE_V8_CODE_CACHE_H

#include "language/code_index.h"
#include "language/v8/code.h"

/*
 * What may lead from a frame to its function. Young closures move so often that several ways are
 * needed. Any may be 0, or be something else, since the function is checked against its code.
 */
struct pfl_v8_clues {
    uint64_t closure;
    uint64_t entered;      /* the closure in a register, while the frame is being made */
    uint64_t feedback;     /* the FeedbackVector, which moves only with the code */
    uint64_t closure_slot; /* its address: in a live frame, the collector updates it */
};

/* Starts as all zeros but for the heap's own beginning. */
struct pfl_v8_code_cache {
    struct pfl_v8_code_reader reader;
    struct pfl_map bytecodes; /* by pointer */
    pfl_code_index machine_code;
    struct pfl_map builtin_closures; /* by pointer: when it was last checked */
    struct pfl_map foreign_pages;    /* of code that is not in the heap: when it was searched */
    uint64_t sample_time, now;
    uint64_t last_loss; /* just after code was last found missing */
    bool has_checked;   /* any code of the current sample */
};

/* `now` is by the clock of the samples. What the cache returns lasts until the next call. */
void pfl_v8_code_cache_begin(struct pfl_v8_code_cache *cache, uint64_t sample_time, uint64_t now);
void pfl_v8_code_cache_free(struct pfl_v8_code_cache *cache);

/* The machine code at an address, which is searched for down to `lowest`; or NULL. */
struct pfl_v8_code *pfl_v8_code_cache_machine_code(struct pfl_v8_code_cache *cache,
                                                   uint64_t address, uint64_t lowest,
                                                   const struct pfl_v8_clues *clues);

/*
 * The bytecode of a frame, or NULL. Unless the frame is known to be the interpreter's, `bytecode`
 * may be a leftover, and counts only if it is the closure's.
 */
struct pfl_v8_code *pfl_v8_code_cache_bytecode(struct pfl_v8_code_cache *cache, uint64_t bytecode,
                                               const struct pfl_v8_clues *clues,
                                               bool is_interpreted);

/* Whether a closure is that of a builtin, such as Array.prototype.map, or of WebAssembly. */
bool pfl_v8_code_cache_is_builtin(struct pfl_v8_code_cache *cache, uint64_t closure);

/* The function that a closure has now, or NULL. */
const struct pfl_v8_function *pfl_v8_code_cache_function(struct pfl_v8_code_cache *cache,
                                                         uint64_t closure);

static inline bool pfl_v8_code_cache_is_sure(const struct pfl_v8_code_cache *cache,
                                             const struct pfl_v8_code *code)
{
    return code->known_since <= cache->sample_time &&
           (!code->gone || cache->sample_time <= code->checked);
}

#endif
