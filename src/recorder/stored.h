/* Events and samples as the file has them: with call chains, not with what those were made from. */
#ifndef PFL_RECORDER_STORED_H
#define PFL_RECORDER_STORED_H

#include "base/abi.h"
#include "unwind/chain.h"

struct pfl_stored_event {
    union perflet_attr attr;
    const struct perf_event_attr *sampled;
    struct perflet_codec *codec;
};

struct pfl_storing {
    uint64_t kept_registers; /* of the user's */
    bool keeps_stacks;
    bool is_off_cpu;
};

/* Returns 0 or a negative errno. The codec is the caller's to close. */
int pfl_stored_describe(struct pfl_stored_event *stored, const struct perf_event_attr *sampled,
                        struct pfl_storing how);

/* These write a sample into `bytes`, and return its size or a negative errno. */

/* With the chain that it has, which is cut if it does not fit, and a status. */
int pfl_stored_encode_chain(const struct pfl_stored_event *stored, struct perflet_record *sample,
                            struct pfl_status status,
                            uint64_t bytes[static PFL_RECORD_LARGEST / 8]);

/* With as much of its stack as unwinding needs, going by `chain`. */
int pfl_stored_encode_stack(const struct pfl_stored_event *stored, struct perflet_record *sample,
                            const struct pfl_chain *chain,
                            uint64_t bytes[static PFL_RECORD_LARGEST / 8]);

#endif
