/* Gives the unwinder samples that a test has made up, for x86-64 code. */
#ifndef TESTS_SUPPORT_UNWINDING_H
#define TESTS_SUPPORT_UNWINDING_H

#include "test.h"

#include "unwind/unwinder.h"

/* perf's numbers for some registers, and how many a sample has. */
enum {
    SAMPLED_FP = 6,
    SAMPLED_SP = 7,
    SAMPLED_PC = 8,
    SAMPLED_REGISTERS = 17,
};

struct test_sample {
    uint64_t registers[SAMPLED_REGISTERS];
    struct perflet_bytes stack;
    struct perflet_callchain by_kernel; /* with its markers */
    uint64_t precise_ip;                /* unless 0, the sample is of a precise event */
};

struct test_unwinder {
    struct pfl_unwinder *unwinder;
    struct pfl_binaries binaries;
    struct pfl_space *space;
};

/* For the code that a process has mapped now. With a `reader`, the thread counts as live. */
void open_test_unwinder(struct test_unwinder *test, pid_t pid,
                        const struct pfl_thread_reader *reader);
void close_test_unwinder(struct test_unwinder *test);

const struct pfl_chain *unwind_test_sample(struct test_unwinder *test, struct test_sample sample);

#endif
