/* Tracepoint payloads through libtraceevent, which trusts offsets and sizes; they are checked here.
 */
#include <perflet/tracepoint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

#include <pthread.h>
#include <traceevent/event-parse.h>

struct perflet_tracepoint {
    struct tep_handle *parser;
    struct tep_event *format;
    struct perflet_tracepoint_field field;
    PFL_VECTOR(uint64_t) values;
    struct pfl_buffer copy;
    struct trace_seq text;
};

static void describe_machine(struct tep_handle *parser, const struct perflet_reader *reader)
{
    if (!reader) {
        tep_set_long_size(parser, sizeof(long));
        tep_set_file_bigendian(parser, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
        return;
    }
    const char *machine = perflet_reader_machine(reader);
    tep_set_long_size(parser, strstr(machine, "64") || strstr(machine, "s390x") ? 8 : 4);
    tep_set_file_bigendian(parser, perflet_reader_is_big_endian(reader));
}

static struct tep_event *parse_format(struct tep_handle *parser, const struct perflet_event *event)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* its lexer keeps global state */

    pthread_mutex_lock(&lock);
    tep_parse_event(parser, event->format, strlen(event->format), event->system);
    pthread_mutex_unlock(&lock);
    return tep_find_event(parser, (int)event->attr->config);
}

int perflet_tracepoint_open(const struct perflet_event *event, const struct perflet_reader *reader,
                            struct perflet_tracepoint **tracepoint, struct perflet_error *error)
{
    *tracepoint = NULL;
    if (!event->format)
        return pfl_fail(error, ENODATA, "%s has no tracepoint format", event->name);
    struct perflet_tracepoint *opened = calloc(1, sizeof *opened);
    if (!opened)
        return pfl_fail_memory(error);
    trace_seq_init(&opened->text);
    opened->parser = tep_alloc();
    if (!opened->parser || !opened->text.buffer) {
        perflet_tracepoint_close(opened);
        return pfl_fail_memory(error);
    }
    describe_machine(opened->parser, reader);
    opened->format = parse_format(opened->parser, event);
    if (!opened->format) {
        perflet_tracepoint_close(opened);
        return pfl_fail(error, EBADMSG, "the format of %s cannot be parsed", event->name);
    }
    *tracepoint = opened;
    return 0;
}

void perflet_tracepoint_close(struct perflet_tracepoint *tracepoint)
{
    if (!tracepoint)
        return;
    if (tracepoint->parser)
        tep_free(tracepoint->parser);
    trace_seq_destroy(&tracepoint->text);
    pfl_buffer_free(&tracepoint->copy);
    pfl_vector_free(&tracepoint->values);
    free(tracepoint);
}

static int locate(const struct tep_format_field *field, struct perflet_bytes payload,
                  struct perflet_bytes *bytes, struct perflet_error *error)
{
    const char *start = payload.data;
    uint64_t offset = (uint32_t)field->offset;
    uint64_t size = (uint32_t)field->size;
    if (offset + size <= payload.size && (field->flags & TEP_FIELD_IS_DYNAMIC) && size == 4) {
        uint64_t place = tep_read_number(field->event->tep, start + offset, 4);
        offset = (place & 0xffff) + (field->flags & TEP_FIELD_IS_RELATIVE ? offset + 4 : 0);
        size = place >> 16;
    }
    if (offset + size > payload.size)
        return pfl_fail(error, EBADMSG, "the field %s of %s lies outside its payload", field->name,
                        field->event->name);
    *bytes = (struct perflet_bytes){start + offset, size};
    return 0;
}

/* The copy ends in zeros, so that every string in it has a terminator. NULL without memory. */
static void *terminated_copy(struct perflet_tracepoint *tracepoint, struct perflet_bytes bytes)
{
    struct pfl_buffer *copy = &tracepoint->copy;
    copy->size = 0;
    copy->failed = false;
    pfl_buffer_put(copy, bytes.data, bytes.size);
    pfl_buffer_put(copy, NULL, sizeof(uint64_t));
    return copy->failed ? NULL : copy->bytes;
}

static bool is_word(uint64_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool read_numbers(struct perflet_tracepoint *tracepoint,
                         const struct tep_format_field *format, unsigned size)
{
    struct perflet_tracepoint_field *field = &tracepoint->field;
    field->type = format->flags & TEP_FIELD_IS_POINTER  ? PERFLET_TRACEPOINT_POINTER
                  : format->flags & TEP_FIELD_IS_SIGNED ? PERFLET_TRACEPOINT_SIGNED
                                                        : PERFLET_TRACEPOINT_UNSIGNED;
    field->count = (size_t)field->bytes.size / size;
    if (!pfl_vector_reserve(&tracepoint->values, field->count))
        return false;
    field->values = tracepoint->values.items;
    uint64_t sign = field->type == PERFLET_TRACEPOINT_SIGNED ? 1ULL << (8 * size - 1) : 0;
    for (size_t i = 0; i < field->count; i++) {
        const char *bytes = (const char *)field->bytes.data + i * size;
        tracepoint->values.items[i] =
            (tep_read_number(tracepoint->parser, bytes, (int)size) ^ sign) - sign;
    }
    return true;
}

/* False when memory runs out. */
static bool interpret(struct perflet_tracepoint *tracepoint, const struct tep_format_field *format)
{
    struct perflet_tracepoint_field *field = &tracepoint->field;
    if ((format->flags & TEP_FIELD_IS_STRING) && strstr(format->type, "char") &&
        !strstr(format->type, "unsigned")) {
        field->type = PERFLET_TRACEPOINT_STRING;
        field->string = terminated_copy(tracepoint, field->bytes);
        return field->string;
    }
    if (!(format->flags & TEP_FIELD_IS_ARRAY) && is_word(field->bytes.size))
        return read_numbers(tracepoint, format, (unsigned)field->bytes.size);
    field->is_array = format->elementsize > 1 && is_word(format->elementsize);
    return !field->is_array || read_numbers(tracepoint, format, format->elementsize);
}

int perflet_tracepoint_field(struct perflet_tracepoint *tracepoint, struct perflet_bytes payload,
                             size_t index, const struct perflet_tracepoint_field **field,
                             struct perflet_error *error)
{
    const struct tep_format_field *format = tracepoint->format->format.fields;
    for (; format && index; index--)
        format = format->next;
    if (!format)
        return 0;
    tracepoint->field = (struct perflet_tracepoint_field){.name = format->name};
    int result = locate(format, payload, &tracepoint->field.bytes, error);
    if (result < 0)
        return result;
    if (!interpret(tracepoint, format))
        return pfl_fail_memory(error);
    *field = &tracepoint->field;
    return 1;
}

static int check_payload(const struct tep_event *format, struct perflet_bytes payload,
                         struct perflet_error *error)
{
    if (payload.size < 2 || payload.size > INT32_MAX ||
        tep_read_number(format->tep, payload.data, 2) != (unsigned)format->id)
        return pfl_fail(error, EBADMSG, "the payload is not one of %s", format->name);
    struct perflet_bytes bytes;
    int result = 0;
    for (const struct tep_format_field *field = format->format.fields; field && result == 0;
         field = field->next)
        result = locate(field, payload, &bytes, error);
    return result;
}

static int print_by_format(struct perflet_tracepoint *tracepoint, struct perflet_bytes payload)
{
    struct tep_record record = {.data = terminated_copy(tracepoint, payload),
                                .size = (int)payload.size};
    if (!record.data)
        return -ENOMEM;
    tep_print_event(tracepoint->parser, &tracepoint->text, &record, "%s", TEP_PRINT_INFO);
    return 0;
}

static void print_value(struct trace_seq *text, const struct perflet_tracepoint_field *field)
{
    if (field->type == PERFLET_TRACEPOINT_STRING)
        trace_seq_puts(text, field->string);
    for (size_t i = 0; field->type == PERFLET_TRACEPOINT_BYTES && i < field->bytes.size; i++)
        trace_seq_printf(text, "%02x", ((const uint8_t *)field->bytes.data)[i]);
    for (size_t i = 0; i < field->count; i++)
        trace_seq_printf(text,
                         field->type == PERFLET_TRACEPOINT_POINTER  ? "%s%#llx"
                         : field->type == PERFLET_TRACEPOINT_SIGNED ? "%s%lld"
                                                                    : "%s%llu",
                         i ? "," : "", (unsigned long long)field->values[i]);
}

static int list_fields(struct perflet_tracepoint *tracepoint, struct perflet_bytes payload)
{
    const struct perflet_tracepoint_field *field;
    int result;
    for (size_t i = 0;
         (result = perflet_tracepoint_field(tracepoint, payload, i, &field, NULL)) > 0; i++) {
        trace_seq_printf(&tracepoint->text, "%s%s=", i ? " " : "", field->name);
        print_value(&tracepoint->text, field);
    }
    return result;
}

int perflet_tracepoint_text(struct perflet_tracepoint *tracepoint, struct perflet_bytes payload,
                            const char **text, struct perflet_error *error)
{
    int result = check_payload(tracepoint->format, payload, error);
    if (result < 0)
        return result;
    trace_seq_reset(&tracepoint->text);
    result = tracepoint->format->flags & TEP_EVENT_FL_FAILED ? list_fields(tracepoint, payload)
                                                             : print_by_format(tracepoint, payload);
    trace_seq_terminate(&tracepoint->text);
    if (result < 0 || tracepoint->text.state != TRACE_SEQ__GOOD)
        return pfl_fail_memory(error);
    *text = tracepoint->text.buffer;
    return 0;
}
