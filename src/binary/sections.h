/* The contents of sections, inflated where they are compressed. */
#ifndef PFL_BINARY_SECTIONS_H
#define PFL_BINARY_SECTIONS_H

#include "binary/image.h"

/*
 * The caller frees `contents->inflated`. Fails, with empty contents, with -EOPNOTSUPP for an
 * unknown compression, -EFBIG past the limit on the size, -EBADMSG or -ENOMEM.
 */
int pfl_section_read(const struct pfl_image *image, const struct pfl_section *section,
                     struct pfl_section_contents *contents);

/* Likewise by name, but the image keeps the bytes. Empty if the section is missing or unreadable.
 */
struct pfl_cursor pfl_section_named(const struct pfl_image *image, const char *name);

/* The most that compressed data of this size may inflate to. */
uint64_t pfl_section_size_limit(size_t packed_size);

/* Says, in `text`, what a failure of pfl_section_read() means. `contents` may be NULL. */
const char *pfl_section_explain(const struct pfl_section_contents *contents, int result,
                                char text[static 96]);

#endif
