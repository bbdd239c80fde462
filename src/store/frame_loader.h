/* Turns rows of frames into the locations of a profile. */
#ifndef PFL_STORE_FRAME_LOADER_H
#define PFL_STORE_FRAME_LOADER_H

#include "binary/provider.h"
#include "profile/builder.h"
#include "store/rows.h"

/* Starts as all zeros. */
struct pfl_frame_loader {
    struct pfl_pool binaries; /* by position */
    struct pfl_buffer text;
    pfl_frame_list calls;
};

void pfl_frame_loader_free(struct pfl_frame_loader *loader);

/* These return the location's number, or 0 without memory. */
uint32_t pfl_frame_loader_add(struct pfl_frame_loader *loader, struct pfl_builder *builder,
                              const struct pfl_frame_row *row);
uint32_t pfl_frame_loader_add_unknown(struct pfl_frame_loader *loader, struct pfl_builder *builder);

#endif
