/*
 * Checks the kernel's frame-pointer chain against the unwind tables. Past a function without a
 * frame pointer, the kernel skips a caller or reads garbage.
 */
#ifndef PFL_UNWIND_KERNEL_CHAIN_H
#define PFL_UNWIND_KERNEL_CHAIN_H

#include "unwind/call_check.h"
#include "unwind/chain.h"
#include "unwind/memory.h"

enum {
    PFL_LONGEST_RESTORED_CHAIN = 256,
    PFL_RECENT_LINK_BITS = 13,
};

/* What the tables say about following the frame pointer from an address. The order matters. */
enum pfl_link {
    PFL_LINK_NO_FRAME = 1, /* the address is not in code, or follows no call */
    PFL_LINK_ROOT,
    PFL_LINK_SOUND,
    PFL_LINK_UNKNOWN, /* no table covers it */
    PFL_LINK_SKIPS,   /* the function has no frame pointer there */
};

/* All zeros is an empty cache. */
struct pfl_links {
    struct pfl_map by_site;
    struct pfl_recent_link {
        uint64_t address, tag;
        enum pfl_link link;
    } recent[1 << PFL_RECENT_LINK_BITS];
    uint64_t restored[PFL_LONGEST_RESTORED_CHAIN];
};

/* The usable part of a kernel's chain. */
struct pfl_kernel_frames {
    const uint64_t *entries;
    size_t count;
    size_t exact_count; /* up to the first function that may lack a frame pointer, inclusive */
    bool skips_callers; /* one of the functions is known to lack it */
    enum perflet_truncation end;
};

/* Checks the user's part of a chain, from its entry `first` on. */
struct pfl_kernel_frames pfl_kernel_chain_check(struct pfl_links *links,
                                                struct perflet_callchain given, size_t first,
                                                const struct pfl_space *space);

/*
 * Puts back the callers that the kernel skipped, if the direct calls in the code show every one.
 * The entries then last until the next call.
 */
void pfl_kernel_frames_restore_callers(struct pfl_kernel_frames *frames, struct pfl_links *links,
                                       struct pfl_calls *calls, const struct pfl_space *space);

/* Appends the frames to a chain, and sets its status. */
void pfl_kernel_frames_append(const struct pfl_kernel_frames *frames, struct pfl_chain *chain);

/*
 * Repeats the kernel's walk from the sampled frame pointer through the stack copy. If the first
 * return address that it read outside the copy was in `slot`, returns its index in `given`; else 0.
 * A return address may occur many times in a chain, so only its slot identifies it.
 */
size_t pfl_kernel_chain_find_slot(struct perflet_callchain given, const struct pfl_memory *memory,
                                  uint64_t sampled_fp, uint64_t slot);

#endif
