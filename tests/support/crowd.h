/* A made-up recording with too much of everything to fit a window. */
#ifndef TESTS_SUPPORT_CROWD_H
#define TESTS_SUPPORT_CROWD_H

#include "invented.h"

#define MILLISECOND UINT64_C(1000000)

/*
 * One second of samples, and the source file crowd.c. All stacks start with _start and main.
 *
 *     server      300 ms  deep0 ... deep29, liblzma.so.5.4.1+0x159c0
 *                  15 ms  deep0 ... deep29, one of f0 to f149, allocate
 *                 100 ms  a C++ function with a name of over 300 characters
 *                  65 ms  listing: 1 ms in each of 39 lines, and 26 ms in line 40, which is long
 *     worker-N    520 ms  work; 130 threads, from worker-0
 *
 * The server's pid is 1000, and the workers' tids follow it. With `is_again` they start at 2000,
 * and the functions first appear in another order.
 */
void invent_crowd(const char *path, bool is_again);

#endif
