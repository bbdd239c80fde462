/* A sample's stack in the form of the kernel's call chains, and how far it can be trusted. */
#ifndef PFL_UNWIND_CHAIN_H
#define PFL_UNWIND_CHAIN_H

#include "perfdata/status.h"

enum {
    /* With a sample's other fields, this still fits the 16-bit size of a record. */
    PFL_CHAIN_LONGEST = 8000,
};

/*
 * An address that follows a PERF_CONTEXT_* marker is an exact instruction pointer; any other is a
 * return address. So the marker is repeated before a frame that a signal interrupted.
 */
struct pfl_chain {
    size_t count;
    struct pfl_status status;
    bool is_from_window; /* the sample's stack copy alone gives the same stack again */
    uint64_t stack_used; /* bytes that its user frames take; UINT64_MAX if more than the copy */
    uint64_t entries[PFL_CHAIN_LONGEST];
};

/* Marks the entries from `index` on as inferred, unless earlier ones are already. */
static inline void pfl_chain_infer_from(struct pfl_chain *chain, size_t index,
                                        enum pfl_inference inference)
{
    if (!chain->status.inference) {
        chain->status.inference = inference;
        chain->status.exact_count = (uint16_t)index;
    }
}

/* Keeps the first `count` entries, and notes why there are no more. */
static inline void pfl_chain_cut(struct pfl_chain *chain, size_t count,
                                 enum perflet_truncation truncation)
{
    chain->count = count;
    if (chain->status.exact_count >= count)
        chain->status = (struct pfl_status){0};
    chain->status.truncation = truncation;
}

#endif
