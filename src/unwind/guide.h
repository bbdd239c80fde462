/* What leads the unwinder through a process whose runtime lays out frames in a way of its own. */
#ifndef PFL_UNWIND_GUIDE_H
#define PFL_UNWIND_GUIDE_H

#include "unwind/chain.h"
#include "unwind/step.h"
#include "unwind/thread_reader.h"

struct pfl_walker;

/* A space may have one. language/language.h describes the calls; one thread makes them all. */
struct pfl_guide {
    void (*prepare)(struct pfl_guide *guide, const struct perflet_record *record,
                    const struct pfl_thread_reader *reader);
    void (*begin)(struct pfl_guide *guide, struct pfl_walker *walk);
    enum pfl_step (*visit)(struct pfl_guide *guide, struct pfl_walker *walk);
    /* True if it has changed the chain. */
    bool (*finish)(struct pfl_guide *guide, const struct perflet_record *record,
                   struct pfl_chain *chain);
    bool needs_prompt_reads; /* so the latest sample has shown */
};

#endif
