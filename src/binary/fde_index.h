/* A binary's .eh_frame and .debug_frame: which entry (FDE) describes the function at an address. */
#ifndef PFL_BINARY_FDE_INDEX_H
#define PFL_BINARY_FDE_INDEX_H

#include "binary/image.h"

/* An entry, with what it takes from its common part (CIE). */
struct pfl_fde {
    uint64_t start, end;
    struct pfl_cursor common_program, program;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    bool is_signal; /* its caller was interrupted, and made no call */
};

/* A row of the sorted index, in the form that linkers write: both relative to `base`. */
struct pfl_frames_row {
    int32_t start, entry;
};

struct pfl_frames_index {
    uint64_t base;
    const struct pfl_frames_row *rows;
    size_t count;
    PFL_VECTOR(struct pfl_frames_row) own_rows; /* if the linker wrote no index */
    struct pfl_cursor debug_section;            /* if the entries are offsets in that instead */
};

struct pfl_frames {
    const struct pfl_image *image;
    struct pfl_frames_index loaded, debug;
    bool has_debug; /* is set last, since other threads may be searching */
};

/* Returns 0 or -ENOMEM. A binary without a table gives an empty one. */
int pfl_frames_open(struct pfl_frames *frames, const struct pfl_image *image);

/* Adds a .debug_frame, for what .eh_frame leaves out. Its bytes must last. 0 or -ENOMEM. */
int pfl_frames_add_debug(struct pfl_frames *frames, struct pfl_cursor section);
void pfl_frames_free(struct pfl_frames *frames);

/*
 * True, with the entry, if one covers `address`. Otherwise only `start` and `end` are set, to the
 * gap between entries in which it lies.
 */
bool pfl_frames_find(const struct pfl_frames *frames, uint64_t address, struct pfl_fde *fde);

#endif
