/* A sample with its stack: the only thing that crosses from the pipeline to a sink. */
#ifndef PFL_SAMPLE_SAMPLE_H
#define PFL_SAMPLE_SAMPLE_H

#include "tracker/space.h"
#include "unwind/chain.h"

enum {
    PFL_DEEPEST_STACK = PFL_RECORD_LARGEST / 8,
};

/* A frame before it is named. Its binary's kind tells native, kernel and generated code apart. */
struct pfl_code_address {
    struct pfl_binary *binary;
    uint64_t offset; /* inside the instruction: that of a return address has one taken off */
    bool is_return;
};

enum pfl_chain_source {
    PFL_CHAIN_RECORDED,  /* the sample's own call chain, or the part of it that can be trusted */
    PFL_CHAIN_UNCHECKED, /* all of that chain, and no status */
    PFL_CHAIN_UNWOUND,   /* from its copy of the stack */
    PFL_CHAIN_BRANCHES,  /* from the processor's call stack (LBR) */
    PFL_CHAIN_GUEST,     /* its addresses are a virtual machine's */
};

/* All that it points to lasts until the pipeline gets its next record. */
struct pfl_sample {
    const struct perflet_record *record; /* thread, time and event */
    const char *comm;                    /* PFL_COMM_SIZE bytes */
    const char *command_line;            /* or NULL; it outlasts any profile sink that gets it */
    const char *labels;                  /* of its process, or NULL; see base/label_set.h */
    uint64_t period;
    struct pfl_status status;
    enum pfl_chain_source source;

    const struct pfl_code_address *frames; /* innermost first */
    size_t depth;
    size_t exact_depth;           /* the frames after these are inferred */
    struct pfl_binary *generated; /* if a frame is in it: their offsets are still addresses */

    /* A sample that has waited in a queue lacks the rest. */
    const struct pfl_space *space;
    struct perflet_callchain chain;  /* the stack as docs/format.md describes it */
    const struct pfl_chain *unwound; /* if that came from the unwinder */
    uint64_t signature;              /* if not 0, a hash of all that its thread and stack rest on */
};

#endif
