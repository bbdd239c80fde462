/*
 * Lets a program tell a recorder what it is doing. Since 0.2. Any recording of the process has its
 * spans, also one that attaches later. While there is none, a call takes a few nanoseconds.
 *
 *     perflet_span_begin("checkout");
 *     bool was_slow = handle(request);
 *     perflet_span_end();
 *     if (was_slow)
 *         perflet_span_request_save();
 *
 * Any thread may call these, but no signal handler. They cannot fail, and never wait. The first
 * call opens a descriptor, which must stay open, and maps memory, of which 1 MiB is used unless a
 * recorder comes.
 */
#ifndef PERFLET_SPAN_H
#define PERFLET_SPAN_H

#include <perflet/base.h>

/*
 * Begins a span of the calling thread, inside those that it has open; 16 levels are recorded.
 * `name` must last until the span ends. Its first 44 bytes count.
 */
PERFLET_API void perflet_span_begin(const char *name);

/* Ends the calling thread's innermost span, if it has one. */
PERFLET_API void perflet_span_end(void);

/* Makes a recorder that keeps only the last seconds save them. Other recorders ignore it. */
PERFLET_API void perflet_span_request_save(void);

#endif
