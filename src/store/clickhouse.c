#include "store/clickhouse.h"

#include "base/error.h"
#include "store/rows.h"

int pfl_clickhouse_run(struct pfl_http *http, const struct pfl_store_address *address,
                       const char *statement, struct pfl_http_request *request,
                       struct perflet_error *error)
{
    /* The status must tell of a late failure too, and no shard may be passed over. */
    pfl_http_add_number(request, "wait_end_of_query", 1);
    pfl_http_add_number(request, "skip_unavailable_shards", 0);
    pfl_http_add_parameter(request, "default_format", "RowBinary");
    pfl_http_add_parameter(request, "param_db", address->database);
    pfl_http_add_parameter(request, "query", statement);
    int result = pfl_http_post(http, request, error);

    /* All batches have one form, so a refusal is no reason to discard one. */
    if (result == -EBADMSG && error)
        error->code = EPROTO;
    return result == -EBADMSG ? -EPROTO : result;
}

int pfl_clickhouse_layout(struct pfl_http *http, const struct pfl_store_address *address,
                          struct perflet_error *error)
{
    struct pfl_http_request request = {0};
    int result = pfl_clickhouse_run(http, address,
                                    "SELECT engine, comment FROM system.tables "
                                    "WHERE database = {db:String} AND name = 'samples'",
                                    &request, error);
    struct pfl_cursor reply = pfl_cursor_over(request.reply.bytes, request.reply.size);
    struct pfl_cursor engine = pfl_row_string(&reply);
    if (result == 0 && request.reply.size) {
        if (pfl_row_string_is(pfl_row_string(&reply), PFL_CLICKHOUSE_FORMAT))
            result = pfl_row_string_is(engine, "Distributed") ? PFL_CLICKHOUSE_CLUSTER
                                                              : PFL_CLICKHOUSE_ONE_SERVER;
        else
            result = pfl_fail(error, EPROTO,
                              "the table of samples in %s is from a later perflet, or from none",
                              address->name);
    }
    pfl_http_request_free(&request);
    return result;
}
