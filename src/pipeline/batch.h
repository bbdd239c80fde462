/*
 * Records that wait in their rings, so that several threads can unwind the samples among them at
 * once. Nothing else happens meanwhile, so those threads share the binaries and address spaces
 * without locks. A sampled thread always goes to the same one, which knows its earlier stacks.
 */
#ifndef PFL_PIPELINE_BATCH_H
#define PFL_PIPELINE_BATCH_H

#include "base/buffer.h"
#include "pipeline/crew.h"
#include "unwind/unwinder.h"

struct pfl_batch_entry {
    struct perflet_record record;
    const struct perf_event_attr *attr;
    struct pfl_space *space; /* NULL if there is nothing to unwind */
    uint64_t version;        /* of that space, when it was unwound */
    size_t member;           /* of the crew */
    size_t chain_offset;     /* in that member's results */
};

/* Starts as all zeros, and must not move. */
struct pfl_batch {
    PFL_VECTOR(struct pfl_batch_entry) entries;
    uint64_t pids[64]; /* a bit for the remainder of each entry's */
    struct pfl_crew crew;
    struct pfl_batch_member {
        struct pfl_unwinder *unwinder; /* the first is the owner's own */
        struct pfl_buffer chains;
        char apart[128]; /* from the next one's cache line */
    } members[PFL_LARGEST_CREW];
};

static inline size_t pfl_batch_threads(const struct pfl_batch *batch)
{
    return batch->crew.helper_count + 1;
}

/* Adds a thread with an unwinder like `own`, if it can. The batch must be empty. */
bool pfl_batch_add_thread(struct pfl_batch *batch, struct pfl_unwinder *own);
void pfl_batch_free(struct pfl_batch *batch);

/* False without memory. */
bool pfl_batch_add(struct pfl_batch *batch, const struct perflet_record *record,
                   const struct perf_event_attr *attr, struct pfl_space *space);
bool pfl_batch_is_full(const struct pfl_batch *batch);
bool pfl_batch_may_have(const struct pfl_batch *batch, uint32_t pid);

/* False without memory. */
bool pfl_batch_unwind(struct pfl_batch *batch);

/* After that, the chain of an entry that has a space. Only its `count` entries are there. */
const struct pfl_chain *pfl_batch_chain(const struct pfl_batch *batch,
                                        const struct pfl_batch_entry *entry);
void pfl_batch_clear(struct pfl_batch *batch);

#endif
