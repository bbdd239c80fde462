#include "perfdata/writer.h"

#include "base/abi.h"
#include "base/file.h"
#include "perfdata/tracing.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zstd.h>

enum {
    PENDING_MOST = 256 << 10,
    MISC_BUILD_ID_SIZE = 1 << 15,
    UPDATE_OF_NAME = 2,
    PIPE_ATTR_SIZE = 128, /* as perf 6.1 writes it */
    COMPRESSED_BY_ZSTD = 1,
    COMPRESSION_LEVEL = 1,
    COMPRESSED_PIECE = 60000,   /* fits in a record even if it does not shrink */
    READERS_BUFFER = 516 << 10, /* perf inflates one such record at a time into this much */
};

/* A reader that has gone gives -EPIPE. The SIGPIPE that comes with that is taken away. */
static int write_to_pipe(int fd, const uint8_t *bytes, size_t size)
{
    sigset_t pipe_signal;
    sigset_t before;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
    int result = 0;
    for (size_t done = 0; result == 0 && done < size;) {
        ssize_t written = write(fd, bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR)
            result = -errno;
    }
    if (result == -EPIPE)
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

static int write_out(struct pfl_writer *writer, const struct pfl_buffer *bytes)
{
    if (bytes->failed)
        return -ENOMEM;
    int result = writer->is_pipe
                     ? write_to_pipe(writer->fd, bytes->bytes, bytes->size)
                     : pfl_file_write_at(writer->fd, bytes->bytes, bytes->size, writer->offset);
    if (result == 0)
        writer->offset += bytes->size;
    return result;
}

static int flush(struct pfl_writer *writer)
{
    int result = write_out(writer, &writer->pending);
    writer->pending.size = 0;
    return result;
}

static int flush_records(struct pfl_writer *writer)
{
    if (!writer->compressor || writer->pending.failed)
        return flush(writer);
    uint8_t *bytes = malloc(UINT16_MAX);
    int result = bytes ? 0 : -ENOMEM;
    for (size_t at = 0; result == 0 && at < writer->pending.size; at += COMPRESSED_PIECE) {
        struct perf_event_header header = {.type = PFL_RECORD_COMPRESSED};
        ZSTD_inBuffer in = {writer->pending.bytes + at,
                            PFL_MIN(writer->pending.size - at, COMPRESSED_PIECE), 0};
        ZSTD_outBuffer out = {bytes, UINT16_MAX, sizeof header};
        result = ZSTD_compressStream2(writer->compressor, &out, &in, ZSTD_e_flush) ? -ENOMEM : 0;
        header.size = (uint16_t)out.pos;
        memcpy(bytes, &header, sizeof header);
        if (result == 0)
            result = write_out(writer, &(struct pfl_buffer){.bytes = bytes, .size = out.pos});
    }
    free(bytes);
    writer->uncompressed += writer->pending.size;
    writer->pending.size = 0;
    return result;
}

int pfl_writer_append(struct pfl_writer *writer, const struct pfl_buffer *bytes)
{
    return writer->is_pipe ? 0 : write_out(writer, bytes);
}

static uint32_t attr_size(const struct pfl_writer *writer)
{
    return (uint32_t)(writer->header.attr_size - sizeof(struct pfl_file_section));
}

static void put_attr(struct pfl_buffer *out, const struct perflet_event *event, uint32_t size)
{
    union perflet_attr attr;
    pfl_attr_copy(&attr, event->attr);
    attr.known.size = size;
    pfl_buffer_put(out, &attr, attr.known.size);
}

int pfl_writer_begin(struct pfl_writer *writer, int fd, const struct perflet_event *events,
                     size_t event_count)
{
    struct pfl_file_header *header = &writer->header;
    struct pfl_buffer *out = &writer->pending;
    *writer = (struct pfl_writer){.fd = fd, .events = events, .event_count = event_count};
    *header = (struct pfl_file_header){.magic = PFL_FILE_MAGIC, .size = sizeof *header};

    pfl_buffer_put(out, NULL, sizeof *header);
    for (size_t i = 0; i < event_count; i++) {
        pfl_buffer_put(out, events[i].ids, events[i].id_count * 8);
        header->attr_size =
            PFL_MAX(header->attr_size, events[i].attr->size + sizeof(struct pfl_file_section));
    }
    header->attrs = (struct pfl_file_section){out->size, event_count * header->attr_size};
    struct pfl_file_section ids = {sizeof *header, 0};
    for (size_t i = 0; i < event_count; i++) {
        ids = (struct pfl_file_section){ids.offset + ids.size, events[i].id_count * 8};
        put_attr(out, &events[i], attr_size(writer));
        pfl_buffer_put(out, &ids, sizeof ids);
    }
    header->data.offset = out->size;
    pfl_buffer_patch(out, 0, header, sizeof *header);
    return flush(writer);
}

void pfl_writer_free(struct pfl_writer *writer)
{
    pfl_buffer_free(&writer->pending);
    pfl_pool_free(&writer->build_ids);
    ZSTD_freeCCtx(writer->compressor);
    writer->compressor = NULL;
}

/* Returns where it starts. */
static size_t begin_record(struct pfl_buffer *out, uint32_t type)
{
    size_t start = out->size;
    pfl_buffer_put(out, &(struct perf_event_header){.type = type},
                   sizeof(struct perf_event_header));
    return start;
}

/* False if the record is too large for the format, and was dropped. */
static bool end_record(struct pfl_buffer *out, size_t start)
{
    pfl_buffer_put(out, NULL, -(out->size - start) % 8);
    uint16_t size = (uint16_t)(out->size - start);
    if (size != out->size - start) {
        out->size = start;
        return false;
    }
    pfl_buffer_patch(out, start + offsetof(struct perf_event_header, size), &size, sizeof size);
    return true;
}

int pfl_writer_name_event(struct pfl_writer *writer, size_t index)
{
    const struct perflet_event *event = &writer->events[index];
    if (!event->id_count)
        return 0;
    size_t start = begin_record(&writer->pending, PFL_RECORD_EVENT_UPDATE);
    pfl_buffer_u64(&writer->pending, UPDATE_OF_NAME);
    pfl_buffer_u64(&writer->pending, event->ids[0]);
    pfl_buffer_string(&writer->pending, event->name);
    end_record(&writer->pending, start);
    return flush_records(writer);
}

int pfl_writer_compress(struct pfl_writer *writer)
{
    writer->compressor = ZSTD_createCCtx();
    if (writer->compressor)
        ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    return writer->compressor ? 0 : -ENOMEM;
}

int pfl_writer_add(struct pfl_writer *writer, const struct perf_event_header *record)
{
    pfl_buffer_put(&writer->pending, record, record->size);
    return writer->pending.size >= PENDING_MOST ? flush_records(writer) : 0;
}

int pfl_writer_end_round(struct pfl_writer *writer)
{
    struct perf_event_header round = {.type = PFL_RECORD_FINISHED_ROUND, .size = sizeof round};
    int result = writer->compressor ? flush_records(writer) : 0;
    pfl_buffer_put(&writer->pending, &round, sizeof round);
    return result < 0 ? result : flush(writer);
}

static void put_string(struct pfl_buffer *out, const char *text)
{
    size_t length = strlen(text);
    uint64_t size = pfl_align(length + 1, 8);
    pfl_buffer_u32(out, (uint32_t)size);
    pfl_buffer_put(out, text, length);
    pfl_buffer_put(out, NULL, size - length);
}

int pfl_writer_add_build_id(struct pfl_writer *writer, const char *path, struct perflet_bytes id)
{
    struct {
        struct perf_event_header header;
        int32_t pid;
        uint8_t id[PFL_BUILD_ID_LARGEST];
        uint8_t id_size, padding[3];
        char path[PATH_MAX + 8];
    } entry = {.pid = -1, .id_size = (uint8_t)PFL_MIN(id.size, PFL_BUILD_ID_LARGEST)};
    if (!id.size)
        return 0;

    size_t length = strnlen(path, PATH_MAX);
    bool is_kernel = strcmp(path, PFL_KERNEL_MAPPING) == 0;
    entry.header.misc =
        MISC_BUILD_ID_SIZE | (is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
    entry.header.size = (uint16_t)pfl_align(offsetof(__typeof__(entry), path) + length + 1, 8);
    memcpy(entry.id, id.data, entry.id_size);
    memcpy(entry.path, path, length);
    return pfl_pool_add(&writer->build_ids, &entry, entry.header.size) < 0 ? -ENOMEM : 0;
}

static void put_event_names(struct pfl_writer *writer)
{
    struct pfl_buffer *out = &writer->pending;
    pfl_buffer_u32(out, (uint32_t)writer->event_count);
    pfl_buffer_u32(out, attr_size(writer));
    for (size_t i = 0; i < writer->event_count; i++) {
        const struct perflet_event *event = &writer->events[i];
        put_attr(out, event, attr_size(writer));
        pfl_buffer_u32(out, (uint32_t)event->id_count);
        put_string(out, event->name);
        pfl_buffer_put(out, event->ids, event->id_count * 8);
    }
}

static void put_words(struct pfl_buffer *out, char *const *words)
{
    uint32_t count = 0;
    while (words && words[count])
        count++;
    pfl_buffer_u32(out, count);
    for (uint32_t i = 0; i < count; i++)
        put_string(out, words[i]);
}

static void put_feature(struct pfl_writer *writer, enum pfl_feature feature,
                        char *const *command_line)
{
    struct pfl_buffer *out = &writer->pending;
    struct utsname system = {.machine = ""};
    uname(&system);

    switch (feature) {
    case PFL_FEATURE_TRACING_DATA:
        pfl_tracing_encode(writer->events, writer->event_count, out);
        break;
    case PFL_FEATURE_BUILD_ID:
        pfl_vector_each (entry, &writer->build_ids.entries)
            pfl_buffer_put(out, entry->bytes, entry->size);
        break;
    case PFL_FEATURE_HOSTNAME:
        put_string(out, system.nodename);
        break;
    case PFL_FEATURE_OSRELEASE:
        put_string(out, system.release);
        break;
    case PFL_FEATURE_VERSION:
        put_string(out, "perflet " PFL_VERSION);
        break;
    case PFL_FEATURE_ARCH:
        put_string(out, system.machine);
        break;
    case PFL_FEATURE_NRCPUS:
        pfl_buffer_u32(out, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
        pfl_buffer_u32(out, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
        break;
    case PFL_FEATURE_CMDLINE:
        put_words(out, command_line);
        break;
    case PFL_FEATURE_COMPRESSED: {
        uint32_t ratio = (uint32_t)(writer->uncompressed / PFL_MAX(writer->header.data.size, 1));
        uint32_t fields[] = {0, COMPRESSED_BY_ZSTD, COMPRESSION_LEVEL, ratio, READERS_BUFFER};
        pfl_buffer_put(out, fields, sizeof fields);
        break;
    }
    default:
        put_event_names(writer);
    }
}

static bool has_tracepoints(const struct pfl_writer *writer)
{
    for (size_t i = 0; i < writer->event_count; i++)
        if (writer->events[i].format)
            return true;
    return false;
}

/* They can be too large for a record, so they follow one that gives their size. */
static void put_tracing_record(struct pfl_writer *writer)
{
    struct pfl_buffer *out = &writer->pending;
    size_t start = begin_record(out, PFL_RECORD_TRACING_DATA);
    pfl_buffer_u32(out, 0);
    end_record(out, start);
    size_t data = out->size;
    put_feature(writer, PFL_FEATURE_TRACING_DATA, NULL);
    pfl_buffer_pad(out, 8);
    uint32_t size = (uint32_t)(out->size - data);
    pfl_buffer_patch(out, start + sizeof(struct perf_event_header), &size, sizeof size);
}

int pfl_writer_begin_pipe(struct pfl_writer *writer, int fd, const struct perflet_event *events,
                          size_t event_count, char *const *command_line, bool compresses)
{
    static const enum pfl_feature features[] = {
        PFL_FEATURE_HOSTNAME, PFL_FEATURE_OSRELEASE, PFL_FEATURE_VERSION,    PFL_FEATURE_ARCH,
        PFL_FEATURE_NRCPUS,   PFL_FEATURE_CMDLINE,   PFL_FEATURE_COMPRESSED,
    };

    struct pfl_buffer *out = &writer->pending;
    *writer = (struct pfl_writer){
        .fd = fd, .is_pipe = true, .events = events, .event_count = event_count};
    pfl_buffer_u64(out, PFL_FILE_MAGIC);
    pfl_buffer_u64(out, 2 * sizeof(uint64_t));
    for (size_t i = 0; i < event_count; i++) {
        size_t start = begin_record(out, PFL_RECORD_ATTR);
        put_attr(out, &events[i], PFL_MAX(events[i].attr->size, PIPE_ATTR_SIZE));
        pfl_buffer_put(out, events[i].ids, events[i].id_count * 8);
        if (!end_record(out, start))
            return -EMSGSIZE;
    }
    for (size_t i = 0; i < PFL_COUNT(features) - !compresses; i++) {
        size_t start = begin_record(out, PFL_RECORD_FEATURE);
        pfl_buffer_u64(out, features[i]);
        put_feature(writer, features[i], command_line);
        end_record(out, start);
    }
    if (has_tracepoints(writer))
        put_tracing_record(writer);
    return flush(writer);
}

int pfl_writer_finish(struct pfl_writer *writer, char *const *command_line)
{
    static const enum pfl_feature features[] = {
        PFL_FEATURE_TRACING_DATA, PFL_FEATURE_BUILD_ID, PFL_FEATURE_HOSTNAME,
        PFL_FEATURE_OSRELEASE,    PFL_FEATURE_VERSION,  PFL_FEATURE_ARCH,
        PFL_FEATURE_NRCPUS,       PFL_FEATURE_CMDLINE,  PFL_FEATURE_EVENT_DESC,
        PFL_FEATURE_COMPRESSED,
    };

    int result = pfl_writer_end_round(writer);
    if (result < 0 || writer->is_pipe)
        return result;
    writer->header.data.size = writer->offset - writer->header.data.offset;

    struct pfl_buffer *out = &writer->pending;
    struct pfl_file_section section;
    size_t first = !has_tracepoints(writer);
    size_t end = PFL_COUNT(features) - !writer->compressor;
    pfl_buffer_put(out, NULL, (end - first) * sizeof section);
    for (size_t i = first; i < end; i++) {
        size_t start = out->size;
        put_feature(writer, features[i], command_line);
        section = (struct pfl_file_section){writer->offset + start, out->size - start};
        pfl_buffer_patch(out, (i - first) * sizeof section, &section, sizeof section);
        writer->header.features[0] |= 1ULL << features[i];
    }
    pfl_buffer_pad(out, 8);

    /* The header goes last: up to here, a killed writer leaves a file that reads as unfinished. */
    result = flush(writer);
    if (result < 0) /* or a part of the features would be read as records */
        (void)!ftruncate(writer->fd, (off_t)writer->offset);
    return result < 0 ? result
                      : pfl_file_write_at(writer->fd, &writer->header, sizeof writer->header, 0);
}
