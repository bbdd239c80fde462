/* Finds a sample's chain of addresses: the one that it carries, or else by unwinding. */
#ifndef PFL_SAMPLE_STACK_H
#define PFL_SAMPLE_STACK_H

#include "sample/sample.h"
#include "unwind/unwinder.h"

enum pfl_stack_work {
    PFL_STACKS_CHECKED,  /* a chain of frame pointers is cut where it may be wrong */
    PFL_STACKS_AS_GIVEN, /* it is left alone, and has no status */
    PFL_STACKS_UNWANTED, /* nothing is unwound */
};

/* Starts as all zeros but for the first three. */
struct pfl_stack_finder {
    struct pfl_unwinder *unwinder; /* its own */
    enum pfl_stack_work work;
    bool lacks_machine;      /* the processor is to be told from the binaries */
    struct pfl_chain *calls; /* NULL until a sample has branches for a stack */
};

void pfl_stack_finder_free(struct pfl_stack_finder *finder);

/*
 * Sets the chain, status and source of a sample that has its record. `unwound` is NULL, or what
 * another thread's unwinder made of it. Returns 0 or -ENOMEM.
 */
int pfl_stack_find(struct pfl_stack_finder *finder, const struct perf_event_attr *attr,
                   struct pfl_space *space, const struct pfl_chain *unwound,
                   struct pfl_sample *sample);

/* What goes into a sample's `signature`. It is 0 where hashing would save no time. */
uint64_t pfl_stack_signature(const struct perf_event_attr *attr, const struct pfl_sample *sample);

#endif
