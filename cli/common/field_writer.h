/* Writes nested fields to stdout, one record to a line, as key=value text or as JSON. */
#ifndef CLI_COMMON_FIELD_WRITER_H
#define CLI_COMMON_FIELD_WRITER_H

#include "../../src/format/json_writer.h"

#include <perflet/record.h>

/* Starts as all zeros but for `is_json`. */
struct emitter {
    bool is_json;
    struct pfl_json json; /* text has the same brackets, and uses this to keep track of them */
};

void emit_begin(struct emitter *out, const char *type);
void emit_end(struct emitter *out);

/* `key` is NULL inside an array. A bracket is '{' or '[', and its closing one. */
void emit_open(struct emitter *out, const char *key, char bracket);
void emit_close(struct emitter *out, char bracket);

void emit_number(struct emitter *out, const char *key, uint64_t value);
void emit_signed(struct emitter *out, const char *key, int64_t value);
void emit_hex(struct emitter *out, const char *key, uint64_t value);
void emit_text(struct emitter *out, const char *key, const char *text);
void emit_bytes(struct emitter *out, const char *key, struct perflet_bytes bytes);

/* A whole record of type ATTR: an event's name and each attribute that is not 0. */
void emit_event(struct emitter *out, const struct perflet_event *event);

#endif
