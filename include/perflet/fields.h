/* The fields of a sample that are packed into words: registers, data source, weights, branches. */
#ifndef PERFLET_FIELDS_H
#define PERFLET_FIELDS_H

#include <perflet/record.h>

/*
 * `machine` is what `uname -m` prints where the samples are taken, or NULL for here. x86, x86-64,
 * ARM, ARM64 and MIPS are known. Registers have perf's names, such as "ax", "r8", "x0" and "pc";
 * "rax" and "eax" are understood too.
 */

/* The static name of a register, or NULL. */
PERFLET_API const char *perflet_register_name(const char *machine, unsigned number);

/* The mask for a list such as "ax,sp,ip"; for NULL or "", all registers that can be sampled. */
PERFLET_API int perflet_register_mask(const char *machine, const char *names, uint64_t *mask,
                                      struct perflet_error *error);

/* Stores the value of a register. False if the sample does not have it. */
PERFLET_API bool perflet_register_value(const char *machine,
                                        const struct perflet_registers *registers, const char *name,
                                        uint64_t *value);

/* The members of perf_mem_data_src, for its PERF_MEM_* constants. */
struct perflet_data_source {
    uint16_t op, lvl, snoop, lock, dtlb, lvl_num, remote, snoopx, blk, hops, region;
    uint16_t reserved[5];
};
PERFLET_API struct perflet_data_source perflet_data_source_unpack(uint64_t data_src);

/* The parts of a weight, with PERF_SAMPLE_WEIGHT_STRUCT. */
struct perflet_weights {
    uint32_t var1_dw;
    uint16_t var2_w, var3_w;
};
PERFLET_API struct perflet_weights perflet_weights_unpack(uint64_t weight);

struct perflet_branch {
    uint64_t from, to;
    uint64_t counters; /* with PERF_SAMPLE_BRANCH_COUNTERS */
    uint16_t mispred, predicted, in_tx, abort, cycles, type, spec, new_type, priv;
    uint16_t reserved[7];
};

/* `index` is less than `stack->nr`. */
PERFLET_API struct perflet_branch perflet_branch_unpack(const struct perflet_branch_stack *stack,
                                                        size_t index);

#endif
