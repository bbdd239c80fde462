#include "perfdata/reader.h"

#include "base/abi.h"
#include "base/error.h"
#include "base/file.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Pages that were read are given back in steps of this, so a large file takes little memory. */
    RELEASE_STEP = 4 << 20,
};

static int map_file(struct perflet_reader *reader, int fd, struct perflet_error *error)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return pfl_fail_errno(error, "cannot read %s", reader->name);
    if (!status.st_size)
        return pfl_fail(error, EBADMSG, "%s is not a recording: it is empty", reader->name);
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return pfl_fail_errno(error, "cannot read %s", reader->name);
    reader->file = pfl_cursor_over(bytes, (size_t)status.st_size);
    reader->released = bytes;
    return 0;
}

int pfl_reader_open_fd(int fd, const char *name, struct perflet_reader **opened,
                       struct perflet_error *error)
{
    struct perflet_reader *reader = calloc(1, sizeof *reader);
    if (reader)
        reader->name = pfl_arena_format(&reader->arena, "%s", name);
    int result = reader && reader->name ? map_file(reader, fd, error) : pfl_fail_memory(error);
    if (result == 0)
        result = pfl_reader_read_header(reader, error);
    if (result < 0)
        perflet_reader_close(reader);
    *opened = result < 0 ? NULL : reader;
    return result;
}

int perflet_reader_open(const char *path, struct perflet_reader **opened,
                        struct perflet_error *error)
{
    struct stat status;
    int fd = pfl_file_open_regular(path, &status);
    *opened = NULL;
    if (fd == -ENODEV)
        return pfl_fail(error, ENODEV, "%s is not a recording: it is not a regular file", path);
    if (fd < 0) {
        pfl_error_set_system(error, -fd, "cannot read %s", path);
        return fd;
    }
    int result = pfl_reader_open_fd(fd, path, opened, error);
    close(fd);
    return result;
}

void perflet_reader_close(struct perflet_reader *reader)
{
    if (!reader)
        return;
    if (reader->file.at)
        munmap((void *)reader->file.at, pfl_cursor_left(&reader->file));
    pfl_vector_free(&reader->events);
    pfl_notices_free(&reader->notices);
    pfl_arena_free(&reader->arena);
    pfl_demux_free(&reader->demux);
    pfl_order_free(&reader->order);
    free(reader);
}

/* perf leaves some records unaligned. Such a one is copied, to last until the next call. */
static const struct perf_event_header *aligned(struct perflet_reader *reader, const void *record)
{
    struct perf_event_header header;
    if ((uintptr_t)record % 8 == 0)
        return record;
    memcpy(&header, record, sizeof header);
    return memcpy(reader->scratch, record, header.size);
}

/* The next record in the file, or NULL at the end of what is intact. */
static const uint8_t *take_record(struct perflet_reader *reader)
{
    struct pfl_cursor *data = &reader->data;
    const uint8_t *start = data->at;
    if (!pfl_cursor_left(data))
        return NULL;

    struct perf_event_header header;
    pfl_cursor_copy(data, &header, sizeof header);
    bool is_sound = header.type && header.size >= sizeof header;
    struct pfl_cursor body =
        pfl_cursor_split(data, is_sound ? header.size - sizeof header : UINT64_MAX);
    if (header.type == PFL_RECORD_AUXTRACE)
        pfl_cursor_take(data, pfl_cursor_u64(&body));
    if (!data->failed)
        return start;
    pfl_notices_add(&reader->notices, "%s is damaged at offset %td; what follows is left out",
                    reader->name, start - reader->file.at);
    return NULL;
}

static void release_pages(struct perflet_reader *reader)
{
    while (reader->data.at - reader->released > 2 * (ptrdiff_t)RELEASE_STEP) {
        madvise((void *)reader->released, RELEASE_STEP, MADV_DONTNEED);
        reader->released += RELEASE_STEP;
    }
}

/*
 * A round is one pass of the recorder over its rings. A record can be older than some in the round
 * before its own, but not than any in the round before that.
 */
static int queue_round(struct perflet_reader *reader)
{
    release_pages(reader);
    for (const uint8_t *record; (record = take_record(reader));) {
        const struct perf_event_header *header = aligned(reader, record);
        if (header->type == PFL_RECORD_FINISHED_ROUND) {
            reader->safe_time = reader->previous_round;
            reader->previous_round = reader->order.latest;
            return 0;
        }
        if (!pfl_order_add(&reader->order, pfl_demux_time(&reader->demux, header), (void *)record))
            return -ENOMEM;
    }
    reader->safe_time = UINT64_MAX;
    reader->at_end = true;
    return 0;
}

int perflet_reader_next(struct perflet_reader *reader, const struct perflet_record **next,
                        struct perflet_error *error)
{
    for (;;) {
        const uint8_t *bytes = pfl_order_take(&reader->order, reader->safe_time);
        struct perflet_record *record;
        if (!bytes) {
            if (reader->at_end)
                return 0;
            if (queue_round(reader) < 0)
                return pfl_fail_memory(error);
        } else if (pfl_demux_decode(&reader->demux, aligned(reader, bytes), &record, NULL) == 0) {
            *next = record;
            return 1;
        } else if (!reader->skipped++) {
            pfl_notices_add(
                &reader->notices,
                "%s has malformed records, which are left out; the first is at offset %td",
                reader->name, bytes - reader->file.at);
        }
    }
}

const struct perflet_event *perflet_reader_event(const struct perflet_reader *reader, size_t index)
{
    return index < reader->events.count ? &reader->events.items[index] : NULL;
}

const char *perflet_reader_machine(const struct perflet_reader *reader)
{
    return reader->machine;
}

const char *perflet_reader_notice(const struct perflet_reader *reader, size_t index)
{
    return pfl_notices_get(&reader->notices, index);
}
