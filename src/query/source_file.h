/* The lines of a source file that a frame names. */
#ifndef PFL_QUERY_SOURCE_FILE_H
#define PFL_QUERY_SOURCE_FILE_H

#include "query/view.h"

/* All zeros if the file was not found. */
struct pfl_source_file {
    struct pfl_buffer text;
    PFL_VECTOR(const char *) lines; /* with spaces for tabs, and without their ends */
    bool is_stale;                  /* it changed after its code was built or recorded */
};

/* Looks for the file where the view's options say. Returns 0, found or not, or -ENOMEM. */
int pfl_source_file_open(struct pfl_source_file *source, const struct pfl_view *view,
                         const struct perflet_frame *frame);
void pfl_source_file_free(struct pfl_source_file *source);

/* Lines count from 1. NULL if there is no such line. */
static inline const char *pfl_source_file_line(const struct pfl_source_file *source,
                                               uint64_t number)
{
    return number - 1 < source->lines.count ? source->lines.items[number - 1] : NULL;
}

#endif
