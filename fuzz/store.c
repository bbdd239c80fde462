/* The tables of a batch, as they are before packing; also read as a segment, a URL and a reply. */
#include "fuzz.h"

#include "format/otlp.h"
#include "sink/process_labels.h"
#include "store/address.h"
#include "store/loader.h"

#include <perflet/report.h>

static void show(const struct pfl_store_batch *batch)
{
    struct perflet_profile *profile;
    require(pfl_store_batch_load(batch, &profile) == 0);
    struct pfl_buffer request = {0};
    pfl_otlp_put_request(profile, batch->id, &request);
    pfl_buffer_free(&request);
    FILE *stream = fopen("/dev/null", "we");
    require(stream);
    for (enum perflet_report_format format = 0; format <= PERFLET_REPORT_PPROF; format++) {
        struct perflet_report_options options = {.size = sizeof options, .format = format};
        perflet_report_write(profile, &options, stream, NULL);
    }
    fclose(stream);
    perflet_profile_close(profile);
}

static void read_segment(struct pfl_cursor in)
{
    while (pfl_cursor_left(&in)) {
        struct pfl_store_batch batch = {0};
        struct pfl_cursor packed;
        if (pfl_store_batch_next(&in, &batch, &packed) == 0 &&
            pfl_store_batch_unpack(&batch, packed) == 0)
            show(&batch);
        pfl_store_batch_free(&batch);
    }
}

static void read_tables(struct pfl_cursor in)
{
    struct pfl_store_batch batch = {0};
    struct pfl_buffer segment = {0};
    while (pfl_cursor_left(&in)) {
        struct pfl_buffer *table = &batch.tables[pfl_cursor_uleb(&in) % PFL_STORE_TABLES];
        struct pfl_cursor rows = pfl_row_string(&in);
        pfl_buffer_put(table, rows.at, pfl_cursor_left(&rows));
    }
    require(pfl_store_batch_pack(&batch, &segment) == 0);
    read_segment(pfl_cursor_over(segment.bytes, segment.size));
    pfl_store_batch_free(&batch);
    pfl_buffer_free(&segment);
}

static void read_text(char *text)
{
    struct pfl_arena arena = {0};
    struct pfl_store_address address;
    if (pfl_store_address_read(&address, text, &arena, NULL) == 0)
        touch_text(address.url);
    pfl_arena_free(&arena);

    struct pfl_buffer labels = {0};
    pfl_cgroup_put_labels(text, &labels);
    pfl_buffer_free(&labels);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pfl_cursor in = pfl_cursor_over(bytes, size);
    read_tables(in);
    read_segment(in);
    struct pfl_cursor reason;
    if (pfl_otlp_has_rejected(in, &reason))
        touch(reason.at, pfl_cursor_left(&reason));
    char *text = strndup((const char *)bytes, size);
    require(text);
    read_text(text);
    free(text);
    return 0;
}
