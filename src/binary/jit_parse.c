/* The two forms in which a process names its JIT code. */
#include "binary/jit.h"

#include "base/map.h"

#include <ctype.h>
#include <errno.h>

#define DUMP_MAGIC 0x4a695444

enum {
    DUMP_HAS_OWN_CLOCK = 1,
    RECORD_HEADER_SIZE = 16,
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    LONGEST_NAME = 4096,
};

static int add(struct pfl_jit *jit, struct pfl_jit_function function)
{
    function.number = jit->functions.count;
    if (!function.size || function.size > UINT32_MAX ||
        (function.start | (function.start + function.size)) >> 62)
        return 0;
    return function.name && pfl_vector_push(&jit->functions, function) ? 0 : -ENOMEM;
}

static const char *keep(struct pfl_jit *jit, const void *name, size_t length)
{
    return pfl_arena_copy(&jit->texts, name, PFL_MIN(length, LONGEST_NAME));
}

static void skip_blanks(struct pfl_cursor *line)
{
    while (pfl_cursor_left(line) && isspace(*line->at))
        line->at++;
}

static uint64_t take_hexadecimal(struct pfl_cursor *line)
{
    skip_blanks(line);
    if (pfl_cursor_left(line) > 2 && line->at[0] == '0' && tolower(line->at[1]) == 'x')
        line->at += 2;
    const uint8_t *first = line->at;
    uint64_t number = 0;
    for (; pfl_cursor_left(line) && isxdigit(*line->at) && !(number >> 60); line->at++)
        number = number * 16 +
                 (uint64_t)(isdigit(*line->at) ? *line->at - '0' : tolower(*line->at) - 'a' + 10);
    if (line->at == first || !pfl_cursor_left(line) || !isspace(*line->at))
        pfl_cursor_fail(line);
    return number;
}

/* A line is "START SIZE NAME". It came after the last look at which the file did not have it. */
int pfl_jit_parse_map(struct pfl_jit *jit, struct pfl_cursor text)
{
    const uint8_t *begin = text.at;
    int result = 0;
    while (result == 0 && pfl_cursor_left(&text)) {
        const uint8_t *end = memchr(text.at, '\n', pfl_cursor_left(&text));
        size_t looks = pfl_vector_count_up_to(&jit->growth, (uint64_t)(text.at - begin));
        struct pfl_cursor line =
            pfl_cursor_split(&text, (uint64_t)((end ? end + 1 : text.end) - text.at));
        if (line.at == begin && pfl_cursor_left(&line) > 3 && !memcmp(begin, "\xef\xbb\xbf", 3))
            line.at += 3;

        struct pfl_jit_function function = {.start = take_hexadecimal(&line)};
        function.size = take_hexadecimal(&line);
        function.time = looks ? jit->growth.items[looks - 1].time : 0;
        skip_blanks(&line);
        while (pfl_cursor_left(&line) && isspace(line.end[-1]))
            line.end--;
        if (!pfl_cursor_left(&line))
            continue;
        function.name = keep(jit, line.at, pfl_cursor_left(&line));
        result = add(jit, function);
    }
    return result;
}

/* `names` leads from the index that the process gave a function to its name, for when it moves. */
static int add_record(struct pfl_jit *jit, uint32_t kind, uint64_t time, struct pfl_cursor in,
                      struct pfl_map *names)
{
    pfl_cursor_take(&in, kind == RECORD_MOVE ? 24 : 16); /* pid, tid, and other addresses */
    struct pfl_jit_function function = {.start = pfl_cursor_u64(&in), .time = time};
    function.size = pfl_cursor_u64(&in);
    uint64_t index = pfl_cursor_u64(&in);
    const char *name =
        kind == RECORD_MOVE ? pfl_map_get_pointer(names, index) : pfl_cursor_string(&in);
    if (in.failed || !name || !*name)
        return 0;
    function.name = kind == RECORD_MOVE ? name : keep(jit, name, strlen(name));
    if (!function.name || !pfl_map_set_pointer(names, index, function.name))
        return -ENOMEM;
    return add(jit, function);
}

int pfl_jit_parse_dump(struct pfl_jit *jit, struct pfl_cursor bytes)
{
    struct pfl_cursor header = bytes;
    uint32_t magic = pfl_cursor_u32(&header);
    pfl_cursor_u32(&header);
    pfl_cursor_take(&bytes, pfl_cursor_u32(&header));
    pfl_cursor_take(&header, 20);
    bool has_times = !(pfl_cursor_u64(&header) & DUMP_HAS_OWN_CLOCK);

    struct pfl_map names = {0};
    int result = 0;
    while (result == 0 && magic == DUMP_MAGIC && pfl_cursor_left(&bytes)) {
        uint32_t kind = pfl_cursor_u32(&bytes);
        uint64_t size = pfl_cursor_u32(&bytes);
        uint64_t time = pfl_cursor_u64(&bytes);
        struct pfl_cursor body = pfl_cursor_split(&bytes, size - RECORD_HEADER_SIZE);
        if (kind == RECORD_LOAD || kind == RECORD_MOVE)
            result = add_record(jit, kind, has_times ? time : 0, body, &names);
    }
    pfl_map_free(&names);
    return result;
}
