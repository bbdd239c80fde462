/*
 * Data inside a page or an SVG, which viewer/common/unpack.js reads. It is gzip in base64, so no
 * name in it can pass for markup. Unpacked, it is:
 *
 *     the size of the numbers in bytes, as 32 bits with the lowest byte first
 *     a list of ULEB128 numbers
 *     a JSON object, the "tables"
 */
#ifndef PFL_FORMAT_PAGE_EMBED_H
#define PFL_FORMAT_PAGE_EMBED_H

#include "base/buffer.h"
#include "format/json_writer.h"

/* Must not move once it has begun. */
struct pfl_embedded {
    struct pfl_buffer numbers;
    struct pfl_json tables; /* with its object open */
    char *text;
    size_t text_size;
};

/* Returns 0 or -ENOMEM, and needs freeing either way. */
int pfl_embedded_begin(struct pfl_embedded *data);

/* Ends the data and writes it. Returns 0 or -ENOMEM. */
int pfl_embedded_write(struct pfl_embedded *data, FILE *stream);

/* Likewise, with the page of viewer/ around it. */
int pfl_embedded_write_page(struct pfl_embedded *data, FILE *stream);

void pfl_embedded_free(struct pfl_embedded *data);

#endif
