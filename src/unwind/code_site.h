/* A place in a binary's code, and the function around it. */
#ifndef PFL_UNWIND_CODE_SITE_H
#define PFL_UNWIND_CODE_SITE_H

#include "tracker/space.h"

struct pfl_code_site {
    struct pfl_binary *binary;
    uint64_t offset; /* in the file */
};

struct pfl_file_span {
    const struct pfl_binary *binary;
    uint64_t start, end; /* in the file */
};

static inline bool pfl_file_span_has(const struct pfl_file_span *range, struct pfl_code_site site)
{
    return site.binary == range->binary && site.offset >= range->start && site.offset < range->end;
}

/* False if the address is not mapped. */
static inline bool pfl_code_site_at(const struct pfl_space *space, uint64_t address,
                                    struct pfl_code_site *site)
{
    const struct pfl_mapping *mapping = pfl_space_find(space, address);
    if (mapping)
        *site = (struct pfl_code_site){mapping->binary, address - mapping->bias};
    return mapping != NULL;
}

/* The call that would return to the byte after `call`, with its target as an offset in the file. */
struct pfl_transfer pfl_code_site_call(struct pfl_code_site call);

/* The code at a site; empty if it cannot be read. */
struct pfl_code pfl_code_site_code(struct pfl_code_site site);

/* A hash that identifies the function around a site, or the site itself if no table has bounds. */
uint64_t pfl_code_site_function(struct pfl_code_site site);

/* The bounds of that function as addresses in the file. False if no table has them. */
bool pfl_code_site_bounds(struct pfl_code_site site, uint64_t *start, uint64_t *end);

/* The bytes from that function's stack pointer to its CFA after its prologue; 0 if unknown. */
uint64_t pfl_code_site_frame_size(struct pfl_code_site site);

/* Like pfl_frames_find(), but a function in Go's table counts too, with only its bounds set. */
bool pfl_function_find(const struct pfl_binary *binary, uint64_t address, struct pfl_fde *function);

#endif
