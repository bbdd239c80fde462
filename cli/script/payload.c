#include "script/payload.h"

#include "common/cli.h"

#include <stdlib.h>
#include <string.h>
#include <traceevent/event-parse.h>

static struct tep_event *find_format(struct payloads *payloads, const struct perflet_event *event)
{
    if (!payloads->parser) {
        payloads->parser = cli_need(tep_alloc());
        tep_set_loglevel(TEP_LOG_NONE);
        const char *machine = perflet_reader_machine(payloads->reader);
        tep_set_long_size(payloads->parser,
                          strstr(machine, "64") || strstr(machine, "s390x") ? 8 : 4);
        tep_set_file_bigendian(payloads->parser, perflet_reader_is_big_endian(payloads->reader));
    }
    int id = (int)event->attr->config;
    if (!tep_find_event(payloads->parser, id))
        tep_parse_event(payloads->parser, event->format, strlen(event->format), event->system);
    return tep_find_event(payloads->parser, id);
}

/* libtraceevent trusts offsets and sizes, so each is checked here. False if it lies outside. */
static bool locate(const struct tep_format_field *field, struct perflet_bytes raw,
                   struct perflet_bytes *bytes)
{
    uint64_t offset = (uint32_t)field->offset;
    uint64_t size = (uint32_t)field->size;
    if (offset + size > raw.size)
        return false;
    if ((field->flags & TEP_FIELD_IS_DYNAMIC) && size == 4) {
        uint64_t place = tep_read_number(field->event->tep, (const char *)raw.data + offset, 4);
        offset = (place & 0xffff) + (field->flags & TEP_FIELD_IS_RELATIVE ? offset + 4 : 0);
        size = place >> 16;
    }
    *bytes = (struct perflet_bytes){(const char *)raw.data + offset, size};
    return offset + size <= raw.size;
}

static bool is_word(uint64_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static void field_integer(struct field_writer *out, const char *key,
                          const struct tep_format_field *field, const void *bytes, unsigned size)
{
    uint64_t value = tep_read_number(field->event->tep, bytes, (int)size);
    unsigned unused = 64 - 8 * size;
    if (field->flags & TEP_FIELD_IS_POINTER)
        field_hex(out, key, value);
    else if (field->flags & TEP_FIELD_IS_SIGNED)
        field_signed(out, key, (int64_t)(value << unused) >> unused);
    else
        field_number(out, key, value);
}

static void field_field(struct field_writer *out, const struct tep_format_field *field,
                        struct perflet_bytes bytes)
{
    if ((field->flags & TEP_FIELD_IS_STRING) && strstr(field->type, "char") &&
        !strstr(field->type, "unsigned")) {
        char *text = cli_need(strndup(bytes.data, (size_t)bytes.size));
        field_text(out, field->name, text);
        free(text);
    } else if (!(field->flags & TEP_FIELD_IS_ARRAY) && is_word(bytes.size)) {
        field_integer(out, field->name, field, bytes.data, (unsigned)bytes.size);
    } else if (field->elementsize > 1 && is_word(field->elementsize)) {
        field_open(out, field->name, '[');
        for (uint64_t at = 0; at + field->elementsize <= bytes.size; at += field->elementsize)
            field_integer(out, NULL, field, (const char *)bytes.data + at, field->elementsize);
        field_close(out, ']');
    } else {
        field_bytes(out, field->name, bytes);
    }
}

static bool is_sound(const struct tep_event *format, struct perflet_bytes raw)
{
    struct perflet_bytes bytes;
    if (raw.size < 2 || (format->flags & TEP_EVENT_FL_FAILED) ||
        tep_read_number(format->tep, raw.data, 2) != (unsigned)format->id)
        return false;
    for (const struct tep_format_field *field = format->format.fields; field; field = field->next)
        if (!locate(field, raw, &bytes))
            return false;
    return true;
}

char *payloads_print(struct payloads *payloads, const struct perflet_event *event,
                     struct perflet_bytes raw)
{
    const struct tep_event *format = event->format ? find_format(payloads, event) : NULL;
    if (!format || !is_sound(format, raw))
        return NULL;

    /* The copy ends in zeros, so that no string in it runs on. */
    struct tep_record record = {.data = cli_need(calloc(1, (size_t)raw.size + 8)),
                                .size = (int)raw.size};
    struct trace_seq text;
    memcpy(record.data, raw.data, (size_t)raw.size);
    trace_seq_init(&text);
    tep_print_event(payloads->parser, &text, &record, "%s", TEP_PRINT_INFO);
    trace_seq_terminate(&text);
    char *printed = cli_need(strdup(text.buffer));
    trace_seq_destroy(&text);
    free(record.data);
    return printed;
}

void payloads_write(struct payloads *payloads, struct field_writer *out,
                    const struct perflet_event *event, struct perflet_bytes raw)
{
    const struct tep_event *format = event->format ? find_format(payloads, event) : NULL;
    if (!format)
        return;
    field_open(out, "fields", '{');
    for (const struct tep_format_field *field = format->format.fields; field; field = field->next) {
        struct perflet_bytes bytes;
        if (locate(field, raw, &bytes))
            field_field(out, field, bytes);
    }
    field_close(out, '}');

    char *text = payloads_print(payloads, event, raw);
    if (text)
        field_text(out, "text", text);
    free(text);
}

void payloads_free(struct payloads *payloads)
{
    if (payloads->parser)
        tep_free(payloads->parser);
}
