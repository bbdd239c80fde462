/*
 * The zstd stream in a file's compressed records. It is expanded a little at a time, and a record
 * inside it may span several of those outside. All zeros is a stream that has not begun.
 */
#ifndef PFL_PERFDATA_ZSTD_STREAM_H
#define PFL_PERFDATA_ZSTD_STREAM_H

#include "base/cursor.h"

/* A stream may expand to this ratio, plus the allowance. Real ones stay below 1,500. */
#define PFL_INFLATE_RATIO 4096
#define PFL_INFLATE_ALLOWANCE (16 << 20)

struct pfl_inflater {
    struct ZSTD_DCtx_s *context;
    struct pfl_cursor packed; /* the caller keeps these bytes until they are used up */
    struct pfl_cursor ahead;  /* expanded, and not taken yet */
    uint8_t *buffer;
    uint64_t given, expanded;
    bool may_have_more;
};

/* Returns 0 or -ENOMEM. */
int pfl_inflater_give(struct pfl_inflater *inflater, struct pfl_cursor packed);

/*
 * Makes `ahead` hold `size` bytes, at most those of a record. Returns 1; 0 if it must be given
 * more; -EBADMSG for damage; -EFBIG beyond the limit; or -ENOMEM.
 */
int pfl_inflater_want(struct pfl_inflater *inflater, size_t size);
void pfl_inflater_free(struct pfl_inflater *inflater);

#endif
