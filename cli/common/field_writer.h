/* Writes nested fields to stdout, one record to a line, as key=value text or as JSON. */
#ifndef CLI_COMMON_FIELD_WRITER_H
#define CLI_COMMON_FIELD_WRITER_H

#include "../../src/format/json_writer.h"

#include <perflet/record.h>

/* Starts as all zeros but for `is_json`. */
struct field_writer {
    bool is_json;
    struct pfl_json json; /* text has the same brackets, and uses this to keep track of them */
};

void field_begin(struct field_writer *out, const char *type);
void field_end(struct field_writer *out);

/* `key` is NULL inside an array. A bracket is '{' or '[', and its closing one. */
void field_open(struct field_writer *out, const char *key, char bracket);
void field_close(struct field_writer *out, char bracket);

void field_number(struct field_writer *out, const char *key, uint64_t value);
void field_signed(struct field_writer *out, const char *key, int64_t value);
void field_hex(struct field_writer *out, const char *key, uint64_t value);
void field_text(struct field_writer *out, const char *key, const char *text);
void field_bytes(struct field_writer *out, const char *key, struct perflet_bytes bytes);

/* Whether this field of perf_event_attr is best read in hexadecimal. */
bool field_is_bit_mask(const char *attribute);

/* A whole record of type ATTR: an event's name and each attribute that is not 0. */
void field_event(struct field_writer *out, const struct perflet_event *event);

#endif
