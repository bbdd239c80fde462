#include "common/field_writer.h"

#include "common/cli.h"

#include <inttypes.h>
#include <string.h>

static void write_key(struct field_writer *out, const char *key)
{
    if (out->is_json) {
        pfl_json_item(&out->json, key);
        return;
    }
    if (out->json.has_items)
        putchar(' ');
    out->json.has_items = true;
    if (key) {
        cli_write_name(stdout, key, " =");
        putchar('=');
    }
}

void field_begin(struct field_writer *out, const char *type)
{
    out->json = (struct pfl_json){.stream = stdout, .is_spaced = true, .keeps_controls = true};
    if (out->is_json) {
        pfl_json_open(&out->json, NULL, '{');
        pfl_json_text(&out->json, "type", type);
    } else {
        write_key(out, NULL);
        fputs(type, stdout);
    }
}

void field_end(struct field_writer *out)
{
    puts(out->is_json ? "}" : "");
}

void field_open(struct field_writer *out, const char *key, char bracket)
{
    write_key(out, key);
    putchar(bracket);
    out->json.has_items = false;
}

void field_close(struct field_writer *out, char bracket)
{
    putchar(bracket);
    out->json.has_items = true;
}

void field_number(struct field_writer *out, const char *key, uint64_t value)
{
    write_key(out, key);
    printf("%" PRIu64, value);
}

void field_signed(struct field_writer *out, const char *key, int64_t value)
{
    write_key(out, key);
    printf("%" PRId64, value);
}

void field_hex(struct field_writer *out, const char *key, uint64_t value)
{
    write_key(out, key);
    printf(out->is_json ? "\"0x%" PRIx64 "\"" : "0x%" PRIx64, value);
}

void field_text(struct field_writer *out, const char *key, const char *text)
{
    write_key(out, key);
    if (out->is_json) {
        pfl_json_quote(&out->json, text);
        return;
    }
    putchar('"');
    cli_write_name(stdout, text, "\"\\");
    putchar('"');
}

void field_bytes(struct field_writer *out, const char *key, struct perflet_bytes bytes)
{
    write_key(out, key);
    putchar('"');
    for (const uint8_t *byte = bytes.data; bytes.size--; byte++) {
        putchar_unlocked("0123456789abcdef"[*byte >> 4]);
        putchar_unlocked("0123456789abcdef"[*byte & 15]);
    }
    putchar('"');
}

bool field_is_bit_mask(const char *attribute)
{
    return strstr(attribute, "config") || strstr(attribute, "_type") ||
           strstr(attribute, "_regs") || strstr(attribute, "_format");
}

void field_event(struct field_writer *out, const struct perflet_event *event)
{
    field_begin(out, "ATTR");
    field_text(out, "name", event->name);
    if (event->cpus)
        field_text(out, "cpus", event->cpus);
    field_open(out, "attr", '{');
    const char *field;
    for (size_t i = 0; (field = perflet_attr_field(i)); i++) {
        uint64_t value = 0;
        perflet_attr_get(event->attr, field, &value);
        if (value || strcmp(field, "type") == 0 || strcmp(field, "config") == 0)
            (field_is_bit_mask(field) ? field_hex : field_number)(out, field, value);
    }
    field_close(out, '}');
    field_end(out);
}
