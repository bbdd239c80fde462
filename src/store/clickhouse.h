/* Statements for ClickHouse, over HTTP. Values go as parameters or as rows, never into the text. */
#ifndef PFL_STORE_CLICKHOUSE_H
#define PFL_STORE_CLICKHOUSE_H

#include "store/http.h"

#include <string.h>

/* The comment of the table of samples. A change that earlier readers cannot take gets another. */
#define PFL_CLICKHOUSE_FORMAT "perflet 1"

/* What the rows of samples must share to be added up in the table of minutes. */
#define PFL_SERIES "sipHash64(event, mapFilter((k, v) -> k != 'host' AND k != 'container', labels))"

static inline bool pfl_is_in_series(const char *key)
{
    return strcmp(key, "host") != 0 && strcmp(key, "container") != 0;
}

#define PFL_FRAME_COLUMNS "id, binary, build_id, kind, offset, function_offset, calls"
#define PFL_STACK_COLUMNS "id, frames, exact, truncation, inference, wait, wait_kind"

enum pfl_clickhouse_layout {
    PFL_CLICKHOUSE_NO_TABLES,
    PFL_CLICKHOUSE_ONE_SERVER,
    PFL_CLICKHOUSE_CLUSTER,
};

/* In a statement, {db:Identifier} is the database. An answer comes as rows. */
int pfl_clickhouse_run(struct pfl_http *http, const struct pfl_store_address *address,
                       const char *statement, struct pfl_http_request *request,
                       struct perflet_error *error);

/* Returns the layout, or fails if the tables are not of this format. */
int pfl_clickhouse_layout(struct pfl_http *http, const struct pfl_store_address *address,
                          struct perflet_error *error);

#endif
