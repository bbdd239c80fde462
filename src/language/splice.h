/*
 * Edits that put a language's frames into a native chain. They are collected during a walk, by the
 * index of an entry, and made when the chain is final. One whose entry no longer has that pc is
 * dropped. Edits of one entry keep their order, so its frames are added innermost first.
 */
#ifndef PFL_LANGUAGE_SPLICE_H
#define PFL_LANGUAGE_SPLICE_H

#include "base/vector.h"
#include "unwind/chain.h"

struct pfl_chain_edit {
    uint64_t place; /* the entry's index, above the edit's own number */
    uint64_t pc;    /* that the entry has */
    uint64_t value;
    enum pfl_edit_kind {
        PFL_EDIT_ADD,    /* the frame at the address `value`, as a callee of the entry */
        PFL_EDIT_REMOVE, /* the entry, since frames that were added stand for it */
        PFL_EDIT_INFER,  /* all from here on, with the enum pfl_inference `value` */
        PFL_EDIT_CUT,    /* all from here on, with the enum perflet_truncation `value` */
    } kind;
};

/* All zeros is an empty one. */
struct pfl_splice {
    PFL_VECTOR(struct pfl_chain_edit) edits;
    bool has_failed; /* for lack of memory; the chain is then cut */
    uint64_t entries[PFL_CHAIN_LONGEST];
};

void pfl_splice_edit(struct pfl_splice *splice, const struct pfl_chain *chain, size_t entry,
                     enum pfl_edit_kind kind, uint64_t value);

/* Ends the chain before `entry`, and takes back the edits that the walk made from there on. */
void pfl_splice_cut_callers(struct pfl_splice *splice, const struct pfl_chain *chain, size_t entry,
                            enum perflet_truncation truncation);

static inline void pfl_splice_clear(struct pfl_splice *splice)
{
    splice->edits.count = 0;
    splice->has_failed = false;
}

/* Makes the edits, and clears them. False if there were none. */
bool pfl_splice_apply(struct pfl_splice *splice, struct pfl_chain *chain);

#endif
