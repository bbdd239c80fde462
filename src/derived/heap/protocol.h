/*
 * How the library in preload/ talks to the recorder.
 *
 * For a sampled block it puts a message on its stack, and stores to a watched address. The kernel
 * answers with an ordinary sample, whose copy of the stack holds the message. A free needs no
 * stack, so it goes through a file that the recorder and all processes have mapped. That file also
 * lets threads wait for the recorder rather than overrun its rings, or change what it has yet to
 * read from them.
 */
#ifndef PFL_DERIVED_HEAP_PROTOCOL_H
#define PFL_DERIVED_HEAP_PROTOCOL_H

#include <stdint.h>

#define PFL_HEAP_VARIABLE "PERFLET_HEAP" /* has the path of that file */

/* Where no program is loaded. */
#if UINTPTR_MAX > UINT32_MAX
#define PFL_HEAP_ADDRESS 0x100000
#else
#define PFL_HEAP_ADDRESS 0x50000000
#endif

enum {
    PFL_HEAP_MESSAGE_REACH = 512, /* bytes above the stack pointer in which a message begins */
    PFL_HEAP_CPUS = 1024,         /* further ones share a count */
    PFL_HEAP_PROGRAMS = 4096,
    PFL_HEAP_RECEIPTS = 1024,
    PFL_HEAP_FREE_SLOTS = 8192,
    PFL_HEAP_CLAIMED = 1, /* in a slot that is being filled; blocks have higher numbers */
};

enum pfl_heap_message_kind {
    PFL_HEAP_BLOCK = 1,
    PFL_HEAP_LOADED,   /* once for each exec */
    PFL_HEAP_BYPASSED, /* after that, if the program has a malloc of its own */
};

struct pfl_heap_message {
    uint64_t key;   /* the shared one; it tells a message from the rest of the stack */
    uint64_t bytes; /* that the block stands for */
    uint32_t block;
    uint16_t kind;
    uint16_t program; /* a number for each exec, which wraps around */
};

struct pfl_heap_free_slot {
    uint64_t time;
    uint32_t block; /* atomic; 0 in an empty slot */
    uint32_t unused;
};

struct pfl_heap_shared {
    uint64_t key;
    uint64_t interval;
    uint32_t window; /* samples that one CPU may raise in a round */

    /* The rest is atomic. */
    uint32_t round; /* a futex; goes up once the recorder has emptied the rings and the slots */
    uint32_t has_waiter; /* on that futex */
    uint32_t
        is_stalled; /* the recorder is gone, or its round is overdue: nobody samples or waits */
    uint32_t skipped_blocks, lost_frees; /* for that reason */
    uint32_t last_block, last_slot, last_program;
    uint32_t claims;                          /* of slots, so far */
    uint32_t raised[PFL_HEAP_CPUS];           /* in this round */
    uint32_t receipts[PFL_HEAP_RECEIPTS];     /* the numbers of blocks whose stacks are complete */
    uint8_t needs_receipt[PFL_HEAP_PROGRAMS]; /* its threads wait for that */
    struct pfl_heap_free_slot frees[PFL_HEAP_FREE_SLOTS];
};

#endif
