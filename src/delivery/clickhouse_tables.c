#include "delivery/clickhouse_tables.h"

#include "base/error.h"
#include "store/clickhouse.h"

#include <stdio.h>

#define DEFINITIONS                                                 \
    "ReplacingMergeTree(expires) ORDER BY id TTL expires SETTINGS " \
    "index_granularity = 512"

/* docs/store.md describes them. The samples come last, since their table stands for all. */
static const struct clickhouse_table {
    const char *name, *columns, *engine, *sharding_key;
} tables[] = {
    {"frames",
     "id UInt64, binary LowCardinality(String), build_id LowCardinality(String), kind UInt8, "
     "offset UInt64, function_offset UInt64, calls Array(Tuple(function String, signature String, "
     "declaration String, file String, line UInt32, flags UInt32)) CODEC(ZSTD), expires DateTime",
     DEFINITIONS, "id"},
    {"stacks",
     "id UInt64, frames Array(UInt64) CODEC(ZSTD), exact UInt32, truncation UInt8, "
     "inference UInt8, wait UInt8, wait_kind UInt8, expires DateTime",
     DEFINITIONS, "id"},
    {"minutes",
     "minute DateTime CODEC(Delta, ZSTD), series UInt64 CODEC(ZSTD), stack UInt64 CODEC(ZSTD), "
     "count UInt64 CODEC(ZSTD), amount UInt64 CODEC(ZSTD), expiry DateTime CODEC(ZSTD)",
     "SummingMergeTree((count, amount)) PARTITION BY toDate(minute, 'UTC') "
     "ORDER BY (toStartOfTenMinutes(minute), series, stack, minute, expiry) TTL expiry "
     "SETTINGS non_replicated_deduplication_window = 10000",
     "series"},
    {"samples",
     "time DateTime CODEC(Delta, ZSTD), duration UInt32 CODEC(ZSTD), batch UInt64 CODEC(ZSTD), "
     "event LowCardinality(String), labels Map(LowCardinality(String), LowCardinality(String)), "
     "samples UInt64 CODEC(ZSTD), value UInt64 CODEC(ZSTD), stacks Array(UInt64) CODEC(ZSTD), "
     "counts Array(UInt32) CODEC(ZSTD), values Array(UInt64) CODEC(ZSTD), "
     "expires DateTime CODEC(Delta, ZSTD)",
     "MergeTree PARTITION BY toDate(time, 'UTC') "
     "ORDER BY (toStartOfTenMinutes(time), event, labels['exe'], labels['comm'], time) TTL expires "
     "SETTINGS index_granularity = 1024, non_replicated_deduplication_window = 10000",
     "batch"},
};

static int run(struct pfl_http *http, const struct pfl_store_address *address,
               const char *statement, struct perflet_error *error)
{
    struct pfl_http_request request = {0};
    int result = statement ? pfl_clickhouse_run(http, address, statement, &request, error)
                           : pfl_fail_memory(error);
    pfl_http_request_free(&request);
    return result;
}

/* An engine takes no parameters, but the names in an address need no quoting. */
static int create(struct pfl_http *http, const struct pfl_store_address *address,
                  const struct clickhouse_table *table, struct perflet_error *error)
{
    static const char start[] = "CREATE TABLE IF NOT EXISTS {db:Identifier}";
    static const char end[] = "COMMENT '" PFL_CLICKHOUSE_FORMAT "'";
    struct pfl_arena arena = {0};
    const char *local =
        pfl_arena_format(&arena, "%s.%s%s (%s) ENGINE = %s %s", start, table->name,
                         address->cluster ? "_local" : "", table->columns, table->engine, end);
    int result = run(http, address, local, error);
    if (result == 0 && address->cluster)
        result = run(http, address,
                     pfl_arena_format(
                         &arena, "%s.%s (%s) ENGINE = Distributed('%s', '%s', '%s_local', %s) %s",
                         start, table->name, table->columns, address->cluster, address->database,
                         table->name, table->sharding_key, end),
                     error);
    pfl_arena_free(&arena);
    return result;
}

/* Readers check the minutes against the samples, so they may lack the first batches. */
static int create_view(struct pfl_http *http, const struct pfl_store_address *address,
                       struct perflet_error *error)
{
    const char *database = address->database;
    const char *suffix = address->cluster ? "_local" : "";
    struct pfl_arena arena = {0};
    const char *statement = pfl_arena_format(
        &arena,
        "CREATE MATERIALIZED VIEW IF NOT EXISTS `%s`.into_minutes TO `%s`.minutes%s AS "
        "SELECT minute, series, stack, toUInt64(each) AS count, amount, expiry FROM ("
        "SELECT toStartOfMinute(time) AS minute, " PFL_SERIES " AS series, stacks, counts, values, "
        "toDateTime(least(intDiv(toUInt32(expires), 3600) * 3600 + 3600, 4294967295)) AS expiry "
        "FROM `%s`.samples%s) ARRAY JOIN stacks AS stack, counts AS each, values AS amount",
        database, database, suffix, database, suffix);
    int result = run(http, address, statement, error);
    pfl_arena_free(&arena);
    return result;
}

int pfl_clickhouse_tables_prepare(struct pfl_http *http, const struct pfl_store_address *address,
                                  struct perflet_error *error)
{
    int result = pfl_clickhouse_layout(http, address, error);
    if (result == PFL_CLICKHOUSE_ONE_SERVER && address->cluster)
        return pfl_fail(error, EPROTO,
                        "the database '%s' was made for one server, not for a cluster",
                        address->database);
    if (result != PFL_CLICKHOUSE_NO_TABLES)
        return PFL_MIN(result, 0);
    result = run(http, address, "CREATE DATABASE IF NOT EXISTS {db:Identifier}", error);
    for (size_t i = 0; result == 0 && i < PFL_COUNT(tables); i++)
        result = create(http, address, &tables[i], error);
    return result < 0 ? result : create_view(http, address, error);
}
