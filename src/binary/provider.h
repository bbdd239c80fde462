/*
 * A source of names for the offsets of a binary: its ELF tables, kallsyms, or a runtime. The name
 * cache opens each provider that applies to a binary, and asks them in turn.
 *
 * One thread at a time uses a provider's state, but it need not be the thread that owns the binary.
 */
#ifndef PFL_BINARY_PROVIDER_H
#define PFL_BINARY_PROVIDER_H

#include "binary/kallsyms.h"

#include <perflet/symbolizer.h>

typedef PFL_VECTOR(struct perflet_frame) pfl_frame_list;

/* The binary to name. All of this lasts until the provider is closed. */
struct pfl_subject {
    struct pfl_binary *binary;
    struct pfl_image *image;  /* the provider's to use instead of the binary's; or NULL */
    struct pfl_frames frames; /* of that image */
    struct pfl_kernel kernel;
    bool skips_lines, skips_inlined;
    struct pfl_pool *strings; /* for the strings of frames */
    struct pfl_notices *notices;
};

/* Failures are -ENOMEM. */
struct pfl_provider {
    /* Leaves `*state` NULL if it has nothing to say about the binary. */
    int (*open)(const struct pfl_subject *subject, void **state);

    /* Appends the frames at an offset, innermost first; or none. The last may lack a function. */
    int (*find)(void *state, uint64_t offset, pfl_frame_list *frames);
    void (*close)(void *state);

    /*
     * Optional, and quick. A recording holds no lines for the binary, and names for some offsets
     * only if `has_names`. Tells whether there is now a source that the recorder lacked.
     */
    bool (*knows_more)(const struct pfl_subject *subject, bool has_names);

    /* Optional: false once one of its files was changed while it was open. */
    bool (*is_intact)(const void *state);

    /* Optional: 1, with the callee, if the offset is a call to folded code; see names/folded.h. */
    int (*find_callee)(void *state, uint64_t offset, struct perflet_frame *callee);
};

/* The two things that src/symbol gives to the rest. The small recorder has its own, in small/. */

/* ELF symbols and DWARF. In the small recorder it is all zeros. */
extern const struct pfl_provider pfl_elf_provider;

/* The name that a symbol has in the source, in `strings`. NULL without memory. */
const char *pfl_source_name(struct pfl_pool *strings, const char *symbol);

#endif
