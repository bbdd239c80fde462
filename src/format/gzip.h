#ifndef PFL_FORMAT_GZIP_H
#define PFL_FORMAT_GZIP_H

#include "base/buffer.h"

/* Appends `plain` to `packed` as one gzip member. -ENOMEM if either buffer has failed. */
int pfl_gzip(const struct pfl_buffer *plain, struct pfl_buffer *packed);

#endif
