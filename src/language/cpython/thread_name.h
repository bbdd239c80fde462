/* The name that Python's threading module has for a thread. */
#ifndef PFL_LANGUAGE_CPYTHON_THREAD_NAME_H
#define PFL_LANGUAGE_CPYTHON_THREAD_NAME_H

#include "language/cpython/live_frames.h"

/*
 * `root` is the thread's outermost frame. False for a thread that the module did not start, and
 * from 3.14 on, where Python tells the kernel itself.
 */
bool pfl_python_read_thread_name(const struct pfl_python_heap *heap,
                                 const struct pfl_python_frame *root,
                                 char name[static PFL_PYTHON_LONGEST_TEXT]);

#endif
