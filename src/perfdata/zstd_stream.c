#include "perfdata/zstd_stream.h"

#include <errno.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    CAPACITY = 256 << 10,
};

int pfl_inflater_give(struct pfl_inflater *inflater, struct pfl_cursor packed)
{
    if (!inflater->context) {
        inflater->context = ZSTD_createDCtx(); /* which refuses a window above 128 MiB */
        inflater->buffer = malloc(CAPACITY);
        inflater->ahead = pfl_cursor_over(inflater->buffer, 0);
    }
    if (!inflater->context || !inflater->buffer)
        return -ENOMEM;
    inflater->packed = packed;
    inflater->given += pfl_cursor_left(&packed);
    inflater->may_have_more = true;
    return 0;
}

static int expand(struct pfl_inflater *inflater)
{
    size_t held = pfl_cursor_left(&inflater->ahead);
    ZSTD_inBuffer in = {inflater->packed.at, pfl_cursor_left(&inflater->packed), 0};
    ZSTD_outBuffer out = {memmove(inflater->buffer, inflater->ahead.at, held), CAPACITY, held};
    size_t status = ZSTD_decompressStream(inflater->context, &out, &in);
    ZSTD_ErrorCode code = ZSTD_getErrorCode(status);
    if (code == ZSTD_error_frameParameter_windowTooLarge)
        return -EFBIG;
    if (code)
        return code == ZSTD_error_memory_allocation ? -ENOMEM : -EBADMSG;

    pfl_cursor_take(&inflater->packed, in.pos);
    inflater->ahead = pfl_cursor_over(inflater->buffer, out.pos);
    inflater->may_have_more = in.pos < in.size || out.pos == out.size;
    inflater->expanded += out.pos - held;
    return inflater->expanded > inflater->given * PFL_INFLATE_RATIO + PFL_INFLATE_ALLOWANCE ? -EFBIG
                                                                                            : 0;
}

int pfl_inflater_want(struct pfl_inflater *inflater, size_t size)
{
    while (pfl_cursor_left(&inflater->ahead) < size) {
        if (!inflater->may_have_more)
            return 0;
        int result = expand(inflater);
        if (result < 0)
            return result;
    }
    return 1;
}

void pfl_inflater_free(struct pfl_inflater *inflater)
{
    ZSTD_freeDCtx(inflater->context);
    free(inflater->buffer);
}
