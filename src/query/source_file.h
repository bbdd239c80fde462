/* The lines of a source file that a frame names. */
#ifndef PFL_QUERY_SOURCE_FILE_H
#define PFL_QUERY_SOURCE_FILE_H

#include "query/view.h"

/* All zeros is that of a file which was not found. */
struct pfl_listing {
    struct pfl_buffer text;
    PFL_VECTOR(const char *) lines; /* with spaces for tabs, and without their ends */
    bool is_stale;                  /* it changed after its code was built or recorded */
};

/* Looks for the file where the view's options say. Returns 0, found or not, or -ENOMEM. */
int pfl_listing_open(struct pfl_listing *listing, const struct pfl_view *view,
                     const struct perflet_frame *frame);
void pfl_listing_free(struct pfl_listing *listing);

/* Lines count from 1. NULL if there is no such line. */
static inline const char *pfl_listing_line(const struct pfl_listing *listing, uint64_t number)
{
    return number - 1 < listing->lines.count ? listing->lines.items[number - 1] : NULL;
}

#endif
