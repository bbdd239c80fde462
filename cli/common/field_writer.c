#include "common/field_writer.h"

#include "common/cli.h"

#include <inttypes.h>
#include <string.h>

static void write_key(struct emitter *out, const char *key)
{
    if (!out->is_first)
        fputs(out->is_json ? ", " : " ", stdout);
    out->is_first = false;
    if (key && out->is_json)
        cli_write_json(stdout, key);
    else if (key)
        cli_write_name(stdout, key, " =");
    if (key)
        fputs(out->is_json ? ": " : "=", stdout);
}

void emit_begin(struct emitter *out, const char *type)
{
    printf(out->is_json ? "{\"type\": \"%s\"" : "%s", type);
    out->is_first = false;
}

void emit_end(struct emitter *out)
{
    puts(out->is_json ? "}" : "");
}

void emit_open(struct emitter *out, const char *key, char bracket)
{
    write_key(out, key);
    putchar(bracket);
    out->is_first = true;
}

void emit_close(struct emitter *out, char bracket)
{
    putchar(bracket);
    out->is_first = false;
}

void emit_number(struct emitter *out, const char *key, uint64_t value)
{
    write_key(out, key);
    printf("%" PRIu64, value);
}

void emit_signed(struct emitter *out, const char *key, int64_t value)
{
    write_key(out, key);
    printf("%" PRId64, value);
}

void emit_hex(struct emitter *out, const char *key, uint64_t value)
{
    write_key(out, key);
    printf(out->is_json ? "\"0x%" PRIx64 "\"" : "0x%" PRIx64, value);
}

void emit_text(struct emitter *out, const char *key, const char *text)
{
    write_key(out, key);
    if (out->is_json) {
        cli_write_json(stdout, text);
        return;
    }
    putchar('"');
    cli_write_name(stdout, text, "\"\\");
    putchar('"');
}

void emit_bytes(struct emitter *out, const char *key, struct perflet_bytes bytes)
{
    write_key(out, key);
    putchar('"');
    for (const uint8_t *byte = bytes.data; bytes.size--; byte++) {
        putchar_unlocked("0123456789abcdef"[*byte >> 4]);
        putchar_unlocked("0123456789abcdef"[*byte & 15]);
    }
    putchar('"');
}

void emit_event(struct emitter *out, const struct perflet_event *event)
{
    emit_begin(out, "ATTR");
    emit_text(out, "name", event->name);
    if (event->cpus)
        emit_text(out, "cpus", event->cpus);
    emit_open(out, "attr", '{');
    const char *field;
    for (size_t i = 0; (field = perflet_attr_field(i)); i++) {
        uint64_t value = 0;
        perflet_attr_get(event->attr, field, &value);
        bool is_bits = strstr(field, "config") || strstr(field, "_type") ||
                       strstr(field, "_regs") || strstr(field, "_format");
        if (value || strcmp(field, "type") == 0 || strcmp(field, "config") == 0)
            (is_bits ? emit_hex : emit_number)(out, field, value);
    }
    emit_close(out, '}');
    emit_end(out);
}
