/* Posts a batch to a receiver of pprof or of OTLP. */
#include "base/error.h"
#include "base/label_set.h"
#include "delivery/destination.h"
#include "format/gzip.h"
#include "format/otlp.h"
#include "store/loader.h"

#include <perflet/report.h>

#include <ctype.h>
#include <inttypes.h>

/* For a proxy that drops repeats. */
static int post(struct pfl_destination *destination, struct pfl_http_request *request, uint64_t id,
                size_t part, struct perflet_error *error)
{
    char key[64];
    snprintf(key, sizeof key, "Idempotency-Key: \"%016" PRIx64 "-%zu\"", id, part);
    request->headers[request->headers[1] ? 2 : 1] = key;
    int result = pfl_http_post(destination->http, request, error);
    memset(request->headers, 0, sizeof request->headers);
    return result;
}

/* A name's syntax has no escapes, so the labels themselves go with the samples. */
static void add_name(struct pfl_http_request *request, const struct perflet_profile *profile)
{
    const char *labels = pfl_profile_labels(profile, pfl_profile_key(profile, 0));
    const char *service = pfl_label_set_get(labels, "service");
    char name[128];
    snprintf(name, sizeof name, "%s", *service ? service : "perflet");
    for (char *at = name; *at; at++)
        if (!isascii(*at) || (!isalnum((unsigned char)*at) && *at != '-' && *at != '.'))
            *at = '_';
    pfl_http_add_parameter(request, "name", name);
}

static int write_pprof(struct perflet_profile *profile, const char *event, struct pfl_buffer *out,
                       struct perflet_error *error)
{
    struct perflet_report_options options = {
        .size = sizeof options, .format = PERFLET_REPORT_PPROF, .event = event};
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    if (!stream)
        return pfl_fail_memory(error);
    int result = perflet_report_write(profile, &options, stream, error);
    out->failed |= fclose(stream) != 0;
    pfl_buffer_put(out, bytes, size);
    free(bytes);
    return result;
}

static int push_pprof(struct pfl_destination *destination, const struct pfl_store_batch *batch,
                      struct perflet_profile *profile, size_t event, struct perflet_error *error)
{
    const char *given = destination->address.query;
    struct pfl_http_request request = {.headers = {"Content-Type: application/octet-stream"}};
    pfl_buffer_put(&request.query, given, strlen(given));
    if (strncmp(given, "name=", 5) != 0 && !strstr(given, "&name="))
        add_name(&request, profile);
    pfl_http_add_number(&request, "from", batch->time);
    pfl_http_add_number(&request, "until", (uint64_t)batch->time + PFL_MAX(batch->duration, 1));
    pfl_http_add_parameter(&request, "format", "pprof");
    pfl_http_add_parameter(&request, "spyName", "perflet");
    int result =
        write_pprof(profile, profile->summaries.items[event].event->name, &request.body, error);
    if (result == 0)
        result = post(destination, &request, batch->id, event, error);
    pfl_http_request_free(&request);
    return result;
}

/* Each event is a request of its own. */
int pfl_deliver_to_pyroscope(struct pfl_destination *destination,
                             const struct pfl_store_batch *batch, bool may_be_there,
                             struct perflet_error *error)
{
    (void)may_be_there;
    struct perflet_profile *profile;
    if (pfl_store_batch_load(batch, &profile) < 0)
        return pfl_fail_memory(error);
    if (destination->pushed_batch != batch->id)
        destination->pushed_parts = 0;
    destination->pushed_batch = batch->id;
    int result = 0;
    while (result == 0 && destination->pushed_parts < profile->summaries.count) {
        if (profile->summaries.items[destination->pushed_parts].samples)
            result = push_pprof(destination, batch, profile, destination->pushed_parts, error);
        destination->pushed_parts += result == 0;
    }
    perflet_profile_close(profile);
    return result;
}

int pfl_deliver_to_otlp(struct pfl_destination *destination, const struct pfl_store_batch *batch,
                        bool may_be_there, struct perflet_error *error)
{
    (void)may_be_there;
    struct perflet_profile *profile;
    if (pfl_store_batch_load(batch, &profile) < 0)
        return pfl_fail_memory(error);
    struct pfl_buffer plain = {0};
    struct pfl_http_request request = {
        .headers = {"Content-Type: application/x-protobuf", "Content-Encoding: gzip"}};
    pfl_buffer_put(&request.query, destination->address.query, strlen(destination->address.query));
    pfl_otlp_put_request(profile, batch->id, &plain);
    int result = pfl_gzip(&plain, &request.body) < 0 ? pfl_fail_memory(error) : 0;
    if (result == 0 && profile->tallies.count)
        result = post(destination, &request, batch->id, 0, error);

    struct pfl_cursor reason;
    if (result == 0 &&
        pfl_otlp_has_rejected(pfl_cursor_over(request.reply.bytes, request.reply.size), &reason))
        result = pfl_fail(error, EBADMSG, "%s rejected profiles: %.*s", destination->address.name,
                          (int)PFL_MIN(pfl_cursor_left(&reason), 300), reason.at);
    pfl_http_request_free(&request);
    pfl_buffer_free(&plain);
    perflet_profile_close(profile);
    return result;
}
