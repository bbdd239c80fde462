#include "perfdata/tracing.h"

#include "base/abi.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAGIC "\x17\x08\x44tracing"

static const char *const headers[] = {"header_page", "header_event"};

static void put_text(struct pfl_buffer *out, const char *text)
{
    pfl_buffer_u64(out, strlen(text));
    pfl_buffer_put(out, text, strlen(text));
}

/*
 * Samples do not come in ftrace's own pages, but perf wants those described, and takes the size of
 * a long from their second field.
 */
static void put_headers(struct pfl_buffer *out)
{
    char page[256];
    snprintf(page, sizeof page,
             "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
             "\tfield: local_t commit;\toffset:8;\tsize:%zu;\tsigned:1;\n"
             "\tfield: char data;\toffset:%zu;\tsize:1;\tsigned:1;\n",
             sizeof(long), 8 + sizeof(long));
    const char *texts[] = {page, "\n"};
    for (size_t i = 0; i < PFL_COUNT(headers); i++) {
        pfl_buffer_string(out, headers[i]);
        put_text(out, texts[i]);
    }
}

void pfl_tracing_encode(const struct perflet_event *events, size_t count, struct pfl_buffer *out)
{
    pfl_buffer_string(out, MAGIC "0.6");
    pfl_buffer_put(out, (uint8_t[]){PFL_BIG_ENDIAN, sizeof(long)}, 2);
    pfl_buffer_u32(out, (uint32_t)getpagesize());
    put_headers(out);
    pfl_buffer_u32(out, 0); /* formats of ftrace's own */

    uint32_t tracepoints = 0;
    for (size_t i = 0; i < count; i++)
        tracepoints += events[i].format != NULL;
    pfl_buffer_u32(out, tracepoints);
    for (const struct perflet_event *event = events; event < events + count; event++) {
        if (!event->format)
            continue;
        pfl_buffer_string(out, event->system);
        pfl_buffer_u32(out, 1);
        put_text(out, event->format);
    }
    pfl_buffer_put(out, NULL, 4 + 4 + 8); /* no symbols, format strings or command lines */
}

struct section {
    struct pfl_cursor in;
    bool is_swapped;
    struct perflet_event *events;
    size_t count;
    struct pfl_arena *arena;
};

static struct pfl_cursor take_text(struct section *section)
{
    return pfl_cursor_split(&section->in,
                            pfl_cursor_ordered_u64(&section->in, section->is_swapped));
}

static int take_formats(struct section *section, const char *system)
{
    struct pfl_cursor *in = &section->in;
    for (uint32_t left = pfl_cursor_ordered_u32(in, section->is_swapped); left && !in->failed;
         left--) {
        struct pfl_cursor text = take_text(section);
        const char *format = pfl_arena_copy(section->arena, text.at, pfl_cursor_left(&text));
        if (!format)
            return -ENOMEM;
        const char *id = strstr(format, "\nID: ");
        for (size_t i = 0; id && i < section->count; i++) {
            struct perflet_event *event = &section->events[i];
            if (event->attr->type == PERF_TYPE_TRACEPOINT &&
                event->attr->config == strtoull(id + 5, NULL, 10)) {
                event->system = system;
                event->format = format;
            }
        }
    }
    return 0;
}

int pfl_tracing_decode(struct pfl_cursor bytes, struct perflet_event *events, size_t count,
                       struct pfl_arena *arena)
{
    struct section section = {bytes, false, events, count, arena};
    struct pfl_cursor *in = &section.in;
    if (strncmp(pfl_cursor_string(in), MAGIC, strlen(MAGIC)) != 0)
        return 0;
    section.is_swapped = pfl_cursor_u8(in) != PFL_BIG_ENDIAN;
    pfl_cursor_take(in, 1 + 4);
    for (size_t i = 0; i < PFL_COUNT(headers); i++) {
        pfl_cursor_string(in);
        take_text(&section);
    }
    int result = take_formats(&section, "ftrace");
    for (uint32_t left = pfl_cursor_ordered_u32(in, section.is_swapped);
         result == 0 && left && !in->failed; left--)
        result = take_formats(&section, pfl_cursor_string(in));
    return result;
}
