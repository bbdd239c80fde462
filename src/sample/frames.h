/* Turns a sample's chain of addresses into frames. This is the only code that parses chains. */
#ifndef PFL_SAMPLE_FRAMES_H
#define PFL_SAMPLE_FRAMES_H

#include "language/frame_table.h"
#include "sample/sample.h"

enum pfl_address_context {
    PFL_IN_USER,
    PFL_IN_KERNEL,
    PFL_ELSEWHERE, /* as in a virtual machine or a hypervisor */
};

struct pfl_frame_maker {
    struct pfl_binary *kernel, *unknown; /* for the addresses that are in no mapping */
    struct pfl_binary *anonymous;        /* what all mappings of anonymous code have */
    struct pfl_binary *const *languages; /* by number */
    struct pfl_mapping recent[4];        /* of the space with this version */
    uint64_t version;
    size_t next_recent;
    struct pfl_code_address frames[PFL_DEEPEST_STACK];
};

/* Returns 0 or -ENOMEM. */
int pfl_frame_maker_init(struct pfl_frame_maker *maker, struct pfl_binaries *binaries,
                         struct pfl_binary *const languages[static PFL_LANGUAGE_NUMBERS]);

/* Fills in the frames of a sample that has its space, chain and status. */
void pfl_frame_maker_fill(struct pfl_frame_maker *maker, struct pfl_sample *sample);

struct pfl_code_address pfl_frame_maker_locate(const struct pfl_frame_maker *maker,
                                               const struct pfl_space *space, uint64_t address,
                                               enum pfl_address_context context);

#endif
