/*
 * Inserts a batch into ClickHouse exactly once.
 *
 * Frames and stacks go first, and repeats of them are harmless. The samples are one block, for one
 * partition of one shard, so they arrive whole or not at all. Before a second try the server is
 * asked whether it has them; and the insert's token covers a first try that is still under way.
 */
#include "store/clickhouse.h"
#include "base/error.h"
#include "delivery/clickhouse_tables.h"
#include "delivery/destination.h"
#include "format/gzip.h"

enum {
    DAY = 86400,
    KNOWN_FOR = DAY,            /* then stacks are sent again, to put off their expiry */
    DEFINITIONS_LAST = 3 * DAY, /* longer than the samples that they came with */
};

static const char *const inserts[PFL_STORE_TABLES] = {
    [PFL_STORE_FRAMES] =
        "INSERT INTO {db:Identifier}.frames (" PFL_FRAME_COLUMNS ", expires) FORMAT RowBinary",
    [PFL_STORE_STACKS] =
        "INSERT INTO {db:Identifier}.stacks (" PFL_STACK_COLUMNS ", expires) FORMAT RowBinary",
    [PFL_STORE_SAMPLES] =
        ("INSERT INTO {db:Identifier}.samples (event, labels, samples, value, "
         "stacks, counts, values, expires, time, duration, batch) FORMAT RowBinary"),
};

/* Returns 1 if it has the batch, 0 if not, or a failure. */
static int ask_for_batch(struct pfl_destination *destination, const struct pfl_store_batch *batch,
                         struct perflet_error *error)
{
    struct pfl_http_request request = {0};
    pfl_http_add_number(&request, "param_time", batch->time);
    pfl_http_add_number(&request, "param_batch", batch->id);
    pfl_http_add_number(&request, "optimize_skip_unused_shards", 1);
    int result = pfl_clickhouse_run(destination->http, &destination->address,
                                    "SELECT 1 FROM {db:Identifier}.samples WHERE time = "
                                    "toDateTime({time:UInt32}) AND batch = {batch:UInt64} LIMIT 1",
                                    &request, error);
    result = result < 0 ? result : request.reply.size > 0;
    pfl_http_request_free(&request);
    return result;
}

static void put_rows(struct pfl_destination *destination, const struct pfl_store_batch *batch,
                     enum pfl_store_table table, struct pfl_buffer *out)
{
    uint8_t bytes[20];
    struct pfl_buffer suffix = pfl_buffer_over(bytes, sizeof bytes);
    uint64_t expiry = (uint64_t)batch->time + destination->keep +
                      (table == PFL_STORE_SAMPLES ? 0 : DEFINITIONS_LAST);
    pfl_row_put_u32(&suffix, (uint32_t)PFL_MIN(expiry, UINT32_MAX));
    if (table != PFL_STORE_SAMPLES) {
        pfl_rows_put_new(table, &batch->tables[table], &destination->known, &suffix, out);
        return;
    }
    pfl_row_put_u32(&suffix, batch->time);
    pfl_row_put_u32(&suffix, batch->duration);
    pfl_row_put_u64(&suffix, batch->id);
    struct pfl_cursor in = pfl_store_batch_rows(batch, table);
    for (struct pfl_cursor row; pfl_row_next(table, &in, &row);) {
        pfl_buffer_put(out, row.at, pfl_cursor_left(&row));
        pfl_buffer_put(out, suffix.bytes, suffix.size);
    }
}

static int insert(struct pfl_destination *destination, const struct pfl_store_batch *batch,
                  enum pfl_store_table table, struct perflet_error *error)
{
    struct pfl_buffer rows = {0};
    struct pfl_http_request request = {.headers = {"Content-Encoding: gzip"}};
    put_rows(destination, batch, table, &rows);

    /* The answer must wait until the rows are on their shard's disk. */
    pfl_http_add_number(&request, "insert_distributed_sync", 1);
    pfl_http_add_number(&request, "wait_for_async_insert", 1);
    if (table == PFL_STORE_SAMPLES)
        pfl_http_add_number(&request, "insert_deduplication_token", batch->id);
    int result = pfl_gzip(&rows, &request.body) < 0 ? pfl_fail_memory(error) : 0;
    if (result == 0 && rows.size)
        result = pfl_clickhouse_run(destination->http, &destination->address, inserts[table],
                                    &request, error);
    pfl_http_request_free(&request);
    pfl_buffer_free(&rows);
    return result;
}

int pfl_deliver_to_clickhouse(struct pfl_destination *destination,
                              const struct pfl_store_batch *batch, bool may_be_there,
                              struct perflet_error *error)
{
    int result = 0;
    if (!pfl_destination_knows(destination, batch->time)) {
        pfl_map_free(&destination->known);
        destination->start = batch->time - PFL_MIN(batch->time, KNOWN_FOR / 2);
        destination->end = batch->time + KNOWN_FOR / 2;
        result = pfl_clickhouse_tables_prepare(destination->http, &destination->address, error);
    }
    if (result == 0 && may_be_there)
        result = ask_for_batch(destination, batch, error);
    for (enum pfl_store_table table = 0; result == 0 && table < PFL_STORE_TABLES; table++)
        result = insert(destination, batch, table, error);
    if (result < 0) /* the tables may be gone */
        destination->end = 0;
    return PFL_MIN(result, 0);
}
