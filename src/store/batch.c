#include "store/batch.h"

#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#define MAGIC "PFLB"

enum {
    VERSION = 1,
    MAGIC_SIZE = 4,
    CHECKED_SIZE = 28, /* of the header, before its checksum */
    LEVEL = 1,
    LARGEST_TABLES = 256 << 20,
};

void pfl_store_batch_free(struct pfl_store_batch *batch)
{
    for (size_t i = 0; i < PFL_STORE_TABLES; i++)
        pfl_buffer_free(&batch->tables[i]);
    *batch = (struct pfl_store_batch){0};
}

static uint32_t checksum(const void *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}

static void put_packed(const struct pfl_store_batch *batch, const void *packed, size_t size,
                       struct pfl_buffer *out)
{
    size_t start = out->size;
    pfl_buffer_put(out, MAGIC, MAGIC_SIZE);
    pfl_row_put_u32(out, VERSION);
    pfl_row_put_u64(out, batch->id);
    pfl_row_put_u32(out, batch->time);
    pfl_row_put_u32(out, batch->duration);
    pfl_row_put_u32(out, (uint32_t)size + 4);
    if (!out->failed)
        pfl_row_put_u32(out, checksum(out->bytes + start, CHECKED_SIZE));
    pfl_row_put_u32(out, checksum(packed, size));
    pfl_buffer_put(out, packed, size);
}

int pfl_store_batch_pack(const struct pfl_store_batch *batch, struct pfl_buffer *out)
{
    struct pfl_buffer plain = {0};
    for (size_t i = 0; i < PFL_STORE_TABLES; i++) {
        pfl_buffer_uleb(&plain, i);
        pfl_buffer_uleb(&plain, batch->tables[i].size);
        pfl_buffer_put(&plain, batch->tables[i].bytes, batch->tables[i].size);
        plain.failed |= batch->tables[i].failed;
    }
    size_t size = ZSTD_compressBound(plain.size);
    void *packed = plain.failed || plain.size > LARGEST_TABLES ? NULL : malloc(size);
    if (packed && !ZSTD_isError(size = ZSTD_compress(packed, size, plain.bytes, plain.size, LEVEL)))
        put_packed(batch, packed, size, out);
    else
        out->failed = true;
    free(packed);
    pfl_buffer_free(&plain);
    return out->failed ? -ENOMEM : 0;
}

int pfl_store_batch_next(struct pfl_cursor *in, struct pfl_store_batch *batch,
                         struct pfl_cursor *packed)
{
    struct pfl_cursor rest = *in;
    const void *magic = pfl_cursor_take(&rest, MAGIC_SIZE);
    uint32_t version = pfl_row_u32(&rest);
    batch->id = pfl_row_u64(&rest);
    batch->time = pfl_row_u32(&rest);
    batch->duration = pfl_row_u32(&rest);
    uint32_t size = pfl_row_u32(&rest);
    uint32_t sum = pfl_row_u32(&rest);
    *packed = pfl_cursor_split(&rest, size);
    if (!rest.failed && memcmp(magic, MAGIC, MAGIC_SIZE) == 0 &&
        sum == checksum(magic, CHECKED_SIZE)) {
        *in = rest;
        return version == VERSION ? 0 : -EPROTO;
    }
    pfl_cursor_take(in, 1);
    in->at = memmem(in->at, pfl_cursor_left(in), MAGIC, MAGIC_SIZE) ?: in->end;
    return -EBADMSG;
}

/* A later release may add tables, which this one passes over. */
static int split_tables(struct pfl_store_batch *batch, struct pfl_cursor in)
{
    while (pfl_cursor_left(&in)) {
        uint64_t table = pfl_cursor_uleb(&in);
        struct pfl_cursor rows = pfl_row_string(&in);
        if (table >= PFL_STORE_TABLES)
            continue;
        pfl_buffer_put(&batch->tables[table], rows.at, pfl_cursor_left(&rows));
        for (struct pfl_cursor row; pfl_row_next((enum pfl_store_table)table, &rows, &row);)
            ;
        if (rows.failed || batch->tables[table].failed)
            return rows.failed ? -EBADMSG : -ENOMEM;
    }
    return in.failed ? -EBADMSG : 0;
}

int pfl_store_batch_unpack(struct pfl_store_batch *batch, struct pfl_cursor packed)
{
    uint32_t sum = pfl_row_u32(&packed);
    size_t packed_size = pfl_cursor_left(&packed);
    unsigned long long size = ZSTD_getFrameContentSize(packed.at, packed_size);
    if (sum != checksum(packed.at, packed_size) || size > LARGEST_TABLES)
        return -EBADMSG;
    void *plain = malloc((size_t)size + 1);
    if (!plain)
        return -ENOMEM;
    int result = ZSTD_decompress(plain, (size_t)size, packed.at, packed_size) == size
                     ? split_tables(batch, pfl_cursor_over(plain, (size_t)size))
                     : -EBADMSG;
    free(plain);
    return result;
}

struct pfl_tally pfl_store_batch_weigh(const struct pfl_store_batch *batch)
{
    struct pfl_tally tally = {0};
    struct pfl_cursor in = pfl_store_batch_rows(batch, PFL_STORE_SAMPLES);
    for (struct pfl_sample_row row; pfl_sample_row_next(&in, &row);) {
        bool is_earlier = pfl_row_string_is(row.event, pfl_batch_total_names[PFL_TOTAL_DISCARDED]);
        tally.samples += is_earlier || pfl_cursor_left(&row.stacks) ? row.samples : 0;
        tally.period += is_earlier || pfl_row_string_is(row.event, PFL_CPU_EVENT) ? row.value : 0;
    }
    return tally;
}
