/* A thread's Python frames: those that it has now, or those that were copied with its sample. */
#ifndef PFL_LANGUAGE_CPYTHON_LIVE_FRAMES_H
#define PFL_LANGUAGE_CPYTHON_LIVE_FRAMES_H

#include "language/cpython/codes.h"
#include "language/cpython/snapshot.h"

enum {
    PFL_PYTHON_MOST_FRAMES = 4096,
    PFL_PYTHON_FRAME_HEADER = PFL_LIST_NODE_SIZE, /* all that we use but the locals */
    PFL_PYTHON_TAG_BITS = 3, /* from 3.14 on, a frame's references may have these set */
};

struct pfl_python_frame {
    uint64_t address;
    struct pfl_python_position position; /* the offset is 0 up to 3.10 */
    bool is_in_generator;
    bool is_entry; /* it was called from C */
};

struct pfl_python_frames {
    uint64_t c_address; /* from 3.11 on, in the C frame of the evaluator that runs the first */
    size_t count;
    struct pfl_python_frame items[PFL_PYTHON_MOST_FRAMES]; /* innermost first */
};

/*
 * Reads from a PyThreadState. The thread runs on meanwhile, so inner frames that have returned or
 * do not fit their callers are left out. False unless the rest leads to the root.
 */
bool pfl_python_frames_read(struct pfl_python_frames *frames, struct pfl_python_codes *codes,
                            struct pfl_snapshot *snapshot, uint64_t thread_state);

/* Asks for those of the sampled thread to be copied with each of its samples. */
void pfl_python_frames_watch(const struct pfl_python_heap *heap, uint64_t thread_state);

/* Takes such a copy. False unless all of it makes sense. */
bool pfl_python_frames_take(struct pfl_python_frames *frames, struct pfl_python_codes *codes,
                            const struct pfl_list_copy *copy);

/* The instruction in the frame at an address, which may have returned. */
struct pfl_python_position pfl_python_frame_position(struct pfl_python_codes *codes,
                                                     uint64_t address);

#endif
