/* How often each piece of each binary's code was seen to run, by branch records or by samples. */
#ifndef PFL_QUERY_CODE_COUNTS_H
#define PFL_QUERY_CODE_COUNTS_H

#include "query/sample_walk.h"

/* Offsets in the binary's file. */
struct pfl_counted_pair {
    uint64_t from, to;
    uint64_t count;
};

struct pfl_counted_pairs {
    PFL_VECTOR(struct pfl_counted_pair) list;
    struct pfl_map by_hash;
};

struct pfl_binary_counts {
    struct pfl_binary *binary;
    /* From a branch's target to the next branch, both included; or twice a sampled address. */
    struct pfl_counted_pairs runs;
    struct pfl_counted_pairs jumps; /* into it; `from` is UINT64_MAX for one from elsewhere */
};

/* Starts as all zeros. */
struct pfl_code_counts {
    bool is_by_branches;
    uint64_t runs; /* also those in no file, but not the kernel's */
    PFL_VECTOR(struct pfl_binary_counts) binaries;
    struct pfl_map by_binary;
};

/* Takes the walk to its end, which must outlive the counts. */
int pfl_code_counts_read(struct pfl_code_counts *counts, struct pfl_sample_walk *walk);
void pfl_code_counts_free(struct pfl_code_counts *counts);

#endif
