/* From a path to the streams behind it: a file, a pipe, or a directory with a file per thread. */
#include "perfdata/header.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    LARGEST_ROUND = 256 << 20,
    /* A directory's parts mark no rounds. A pass over perf's usual rings takes half of this. */
    ROUND_FOR_EACH_CPU = 1 << 20,
    WRITER_WAIT_MS = 1000,
};

static int add_lane(struct perflet_reader *reader, int fd, const char *name,
                    struct perflet_error *error)
{
    struct pfl_queue *queue = &reader->queue;
    if (!name || !pfl_vector_push(&queue->lanes, (struct pfl_lane){.most_bytes = LARGEST_ROUND}))
        return pfl_fail_memory(error);
    struct pfl_stream *stream = &queue->lanes.items[queue->lanes.count - 1].stream;
    stream->notices = &reader->notices;
    stream->is_swapped = reader->is_swapped;
    return pfl_input_open(&stream->input, fd, name, error);
}

/* A FIFO that nobody writes to reads as empty, after a short wait. */
static int open_fifo(const char *path)
{
    struct pollfd fifo = {open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), POLLIN, 0};
    if (fifo.fd < 0)
        return -pfl_errno();
    poll(&fifo, 1, WRITER_WAIT_MS);
    fcntl(fifo.fd, F_SETFL, 0);
    return fifo.fd;
}

static int add_path(struct perflet_reader *reader, const char *path, struct perflet_error *error)
{
    struct stat status = {0};
    int fd = path ? pfl_file_open_regular(path, &status) : -ENOMEM;
    if (fd == -ENODEV && S_ISFIFO(status.st_mode))
        fd = open_fifo(path);
    if (fd == -ENODEV)
        return pfl_fail(error, ENODEV, "%s is not a recording: it is not a regular file", path);
    if (fd < 0) {
        pfl_error_set_system(error, -fd, "cannot read %s", path ? path : reader->name);
        return fd;
    }
    int result = add_lane(reader, fd, path, error);
    close(fd);
    return result;
}

static int add_parts(struct perflet_reader *reader, const char *directory,
                     struct perflet_error *error)
{
    pfl_file_names names = {0};
    int result = directory ? pfl_file_list(directory, "data.[0-9]*", &reader->arena, &names) : 0;
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot read %s", directory);

    struct pfl_cursor cpus = reader->features[PFL_FEATURE_NRCPUS];
    uint64_t cpu_count = pfl_cursor_ordered_u32(&cpus, reader->is_swapped);
    uint64_t expected = 0;
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        uint64_t number;
        if (!pfl_text_number(names.items[i] + strlen("data."), &number))
            continue;
        if (number != expected)
            pfl_notices_add(&reader->notices, "%s lacks its part data.%u", reader->name,
                            (unsigned)expected);
        expected = number + 1;
        result = add_path(
            reader, pfl_arena_format(&reader->arena, "%s/%s", directory, names.items[i]), error);
        struct pfl_lane *lane = &reader->queue.lanes.items[reader->queue.lanes.count - 1];
        lane->most_bytes =
            PFL_MIN((cpu_count / names.count + 2) * ROUND_FOR_EACH_CPU, LARGEST_ROUND);
        lane->counts_mapped = true;
    }
    pfl_vector_free(&names);
    if (result == 0 && !expected && pfl_cursor_left(&reader->features[PFL_FEATURE_DIR_FORMAT]))
        pfl_notices_add(&reader->notices,
                        "%s has its samples in data.0 and so on, which are not beside it",
                        reader->queue.lanes.items[0].stream.input.name);
    return result;
}

static int read_header(struct perflet_reader *reader, struct perflet_error *error)
{
    return pfl_header_read(reader, &reader->queue.lanes.items[0].stream, error);
}

static int open_path(struct perflet_reader *reader, const char *path, struct perflet_error *error)
{
    struct stat status;
    bool is_directory = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    const char *first = is_directory ? pfl_arena_format(&reader->arena, "%s/data", path) : path;
    if (is_directory && first && access(first, F_OK) < 0 && errno == ENOENT)
        return pfl_fail(error, EISDIR,
                        "%s is not a recording: Is a directory, without a file 'data'", path);
    int result = add_path(reader, first, error);
    if (result == 0)
        result = read_header(reader, error);
    if (result < 0 ||
        (!is_directory && !pfl_cursor_left(&reader->features[PFL_FEATURE_DIR_FORMAT])))
        return result;

    int length = (int)(pfl_text_base_name(first) - first);
    const char *directory =
        length ? pfl_arena_format(&reader->arena, "%.*s", length - 1, first) : ".";
    return directory ? add_parts(reader, directory, error) : pfl_fail_memory(error);
}

/* With a negative `fd`, the name is a path. */
static int open_reader(int fd, const char *name, struct perflet_reader **opened,
                       struct perflet_error *error)
{
    *opened = NULL;
    struct perflet_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return pfl_fail_memory(error);
    reader->name = pfl_arena_format(&reader->arena, "%s", name);
    reader->file = pfl_cursor_over(NULL, 0);
    for (size_t i = 0; i < PFL_COUNT(reader->features); i++)
        reader->features[i] = reader->file;

    int result = !reader->name ? pfl_fail_memory(error)
                 : fd < 0      ? open_path(reader, reader->name, error)
                               : add_lane(reader, fd, reader->name, error);
    if (result == 0 && fd >= 0)
        result = read_header(reader, error);
    if (result == 0 && fd >= 0)
        result = add_parts(reader, NULL, error);
    if (result == 0)
        result = pfl_reader_begin(reader, error);
    if (result < 0)
        perflet_reader_close(reader);
    else
        *opened = reader;
    return result;
}

int perflet_reader_open(const char *path, struct perflet_reader **reader,
                        struct perflet_error *error)
{
    return strcmp(path, "-") == 0 ? open_reader(STDIN_FILENO, "the standard input", reader, error)
                                  : open_reader(-1, path, reader, error);
}
