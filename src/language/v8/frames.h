/* Steps through V8's frames on the native stack, and puts JavaScript functions in their place. */
#ifndef PFL_LANGUAGE_V8_FRAMES_H
#define PFL_LANGUAGE_V8_FRAMES_H

#include "language/v8/code_cache.h"

#define PFL_V8_BUILTIN "(builtin)" /* for all of them, in a binary without their symbols */

/* What all processes with one binary share. */
struct pfl_v8_runtime {
    struct pfl_v8_layout layout;
    struct pfl_map builtin_sites; /* of frames.c */
};

struct pfl_v8_process {
    struct pfl_v8_code_cache cache;
    uint64_t labels[4]; /* the addresses of frames that are no functions; 0 until needed */

    /* Registers at the sample, which are ahead of the slots in the innermost frame. */
    size_t leaf_entry;
    uint64_t leaf_bytecode, leaf_offset, leaf_closure;
};

/* The calls of a pfl_language whose `shared` and `state` are those two. */
void pfl_v8_frames_begin(struct pfl_language_process *process, struct pfl_walker *walk);
enum pfl_step pfl_v8_frames_visit(struct pfl_language_process *process, struct pfl_walker *walk);
bool pfl_v8_frames_need_visit(const struct pfl_language_process *process, uint64_t pc);

#endif
