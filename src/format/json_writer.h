/*
 * The JSON writer. The program includes it too, so it is all inline and needs only public headers.
 * Strings are safe inside an HTML script, and numbers do not depend on the application's locale.
 */
#ifndef PFL_FORMAT_JSON_WRITER_H
#define PFL_FORMAT_JSON_WRITER_H

#include <perflet/base.h>

#include <inttypes.h>
#include <stdio.h>

/* Starts as all zeros but for the first three. */
struct pfl_json {
    FILE *stream;
    bool is_spaced;      /* a space follows each comma and colon */
    bool keeps_controls; /* else a control character becomes the text \xNN, as bad UTF-8 does */
    bool has_items;      /* in the innermost bracket */
    bool breaks_line;    /* before the next item */
};

/* Writes a string with its quotation marks, and nothing around it. */
static inline void pfl_json_quote(const struct pfl_json *json, const char *text)
{
    fputc_unlocked('"', json->stream);
    while (*text) {
        for (const char *end = text + perflet_text_plain_length(text); text < end; text++) {
            if (*text == '"' || *text == '\\')
                fputc_unlocked('\\', json->stream);
            if (*text == '<')
                fputs("\\u003c", json->stream);
            else
                fputc_unlocked(*text, json->stream);
        }
        if (*text) {
            unsigned char byte = (unsigned char)*text++;
            fprintf(json->stream, json->keeps_controls && byte < 0x80 ? "\\u%04x" : "\\\\x%02x",
                    byte);
        }
    }
    fputc_unlocked('"', json->stream);
}

/* Begins an item, whose value the caller then writes. Here and below, `key` is NULL in an array. */
static inline FILE *pfl_json_item(struct pfl_json *json, const char *key)
{
    if (json->has_items)
        fputs(json->is_spaced ? ", " : ",", json->stream);
    if (json->breaks_line)
        fputc_unlocked('\n', json->stream);
    json->has_items = true;
    json->breaks_line = false;
    if (key) {
        pfl_json_quote(json, key);
        fputs(json->is_spaced ? ": " : ":", json->stream);
    }
    return json->stream;
}

/* Puts the next item on a new line. Returns `json`. */
static inline struct pfl_json *pfl_json_line(struct pfl_json *json)
{
    json->breaks_line = true;
    return json;
}

/* `bracket` is '{' or '['. */
static inline void pfl_json_open(struct pfl_json *json, const char *key, char bracket)
{
    fputc_unlocked(bracket, pfl_json_item(json, key));
    json->has_items = false;
}

/* Closes one or more brackets, such as "]}". */
static inline void pfl_json_close(struct pfl_json *json, const char *brackets)
{
    fputs(brackets, json->stream);
    json->has_items = true;
}

/* `value` is JSON already. */
static inline void pfl_json_raw(struct pfl_json *json, const char *key, const char *value)
{
    fputs(value, pfl_json_item(json, key));
}

/* NULL is null. */
static inline void pfl_json_text(struct pfl_json *json, const char *key, const char *text)
{
    pfl_json_raw(json, key, text ? "" : "null");
    if (text)
        pfl_json_quote(json, text);
}

static inline void pfl_json_number(struct pfl_json *json, const char *key, uint64_t number)
{
    fprintf(pfl_json_item(json, key), "%" PRIu64, number);
}

static inline void pfl_json_signed(struct pfl_json *json, const char *key, int64_t number)
{
    fprintf(pfl_json_item(json, key), "%" PRId64, number);
}

static inline void pfl_json_truth(struct pfl_json *json, const char *key, bool truth)
{
    pfl_json_raw(json, key, truth ? "true" : "false");
}

/* Writes a number with up to six decimals, and nothing around it. */
static inline void pfl_write_decimal(FILE *stream, double number)
{
    double size = number < 0 ? -number : number;
    uint64_t millionths =
        size < 1e12 ? (uint64_t)(size * 1e6 + 0.5) : UINT64_C(1000000000000000000);
    fprintf(stream, "%s%" PRIu64, number < 0 ? "-" : "", millionths / 1000000);
    if (millionths % 1000000)
        fprintf(stream, ".%06" PRIu64, millionths % 1000000);
}

static inline void pfl_json_decimal(struct pfl_json *json, const char *key, double number)
{
    pfl_write_decimal(pfl_json_item(json, key), number);
}

#endif
