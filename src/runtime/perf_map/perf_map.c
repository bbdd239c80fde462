#include "runtime/perf_map/perf_map.h"

#include "base/clock.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#define LONGEST_PAUSE (100 * PFL_MILLISECOND)

enum {
    AGE_PER_PAUSE = 32,
};

/* A map has no times. Its size at each look tells when a line cannot have been there yet. */
struct look {
    uint64_t size, time;
};

struct perf_map {
    PFL_VECTOR(struct look) looks;
    uint64_t first_look;
    struct pfl_file_progress progress;
    struct pfl_code_map *map; /* these two while it is read */
    bool may_grow;
};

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

static int add_line(const struct perf_map *file, struct pfl_cursor line, uint64_t position)
{
    if (!position && pfl_cursor_left(&line) > 3 && memcmp(line.at, "\xef\xbb\xbf", 3) == 0)
        line.at += 3;
    uint64_t start = take_hexadecimal(&line);
    uint64_t size = take_hexadecimal(&line);
    skip_blanks(&line);
    while (pfl_cursor_left(&line) && isspace(line.end[-1]))
        line.end--;
    if (!pfl_cursor_left(&line))
        return 0;
    size_t looks = pfl_vector_count_up_to(&file->looks, position);
    return pfl_code_map_add(file->map, start, size, looks ? file->looks.items[looks - 1].time : 0,
                            pfl_code_map_keep(file->map, line.at, pfl_cursor_left(&line)));
}

static ssize_t parse(void *context, struct pfl_cursor text)
{
    const struct perf_map *file = context;
    const uint8_t *begin = text.at;
    while (pfl_cursor_left(&text)) {
        uint64_t position = file->progress.offset + (uint64_t)(text.at - begin);
        const uint8_t *end = memchr(text.at, '\n', pfl_cursor_left(&text));
        if (!end && file->may_grow)
            break;
        uint64_t length = (uint64_t)((end ? end + 1 : text.end) - text.at);
        if (add_line(file, pfl_cursor_split(&text, length), position) < 0)
            return -ENOMEM;
    }
    return text.at - begin;
}

int pfl_perf_map_parse(struct pfl_code_map *map, struct pfl_cursor text)
{
    return parse(&(struct perf_map){.map = map}, text) < 0 ? -ENOMEM : 0;
}

static enum pfl_recognition recognise(const struct pfl_binary *mapped)
{
    return strcmp(mapped->path, PFL_ANONYMOUS_PATH) == 0 ? PFL_RECOGNISED : PFL_UNRECOGNISED;
}

static void *attach(const struct pfl_binary *mapped)
{
    (void)mapped;
    return calloc(1, sizeof(struct perf_map));
}

static int locate(const struct pfl_process_files *process, char path[static PATH_MAX])
{
    char name[32];
    snprintf(name, sizeof name, "perf-%u.map", process->inner_pid);
    return pfl_process_files_in_tmp(process, name, path, PATH_MAX);
}

/* Most processes never write a map, so the longer there has been none, the rarer are the looks. */
static bool is_look_due(const struct perf_map *file, uint64_t now)
{
    const struct look *last = file->looks.count ? &file->looks.items[file->looks.count - 1] : NULL;
    return !last || last->size ||
           now - last->time >= PFL_MIN((now - file->first_look) / AGE_PER_PAUSE, LONGEST_PAUSE);
}

static void watch(void *state, struct pfl_process_files *process, uint64_t now)
{
    struct perf_map *file = state;
    char path[PATH_MAX];
    struct stat status;
    file->first_look = file->first_look ?: now;
    if (!is_look_due(file, now))
        return;
    if (fstatat(locate(process, path), path, &status, AT_SYMLINK_NOFOLLOW) < 0)
        status.st_size = 0;
    struct look look = {(uint64_t)status.st_size, now};
    while (file->looks.count && file->looks.items[file->looks.count - 1].size >= look.size)
        file->looks.count--;
    (void)pfl_vector_push(&file->looks, look);
}

static int read_map(void *state, struct pfl_process_files *process, struct pfl_code_map *map)
{
    struct perf_map *file = state;
    char path[PATH_MAX];
    int directory = locate(process, path);
    file->map = map;
    file->may_grow = process->was_seen && pfl_process_start_time(process->pid);
    return pfl_process_files_read(process, -1, directory, path, &file->progress, parse, file);
}

static void detach(void *state)
{
    struct perf_map *file = state;
    pfl_vector_free(&file->looks);
    free(file);
}

const struct pfl_runtime pfl_perf_map_runtime = {
    .recognise = recognise, .attach = attach, .watch = watch, .read = read_map, .detach = detach};
