/* Appends batches to a directory's segments, and keeps it within its size and age. */
#include "base/clock.h"
#include "base/error.h"
#include "delivery/destination.h"
#include "store/segments.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    SEGMENTS = 8, /* at least, in a store that is full */
    LONGEST_SPAN = 3600,
    LARGEST_SEGMENT = 16 << 20,
};

/* Deletes what is too old, and then the oldest until the rest fits. */
static void expire(const struct pfl_destination *destination)
{
    uint64_t size = 0;
    struct pfl_store_segments segments = {0};
    uint64_t now = pfl_wall_time() / PFL_SECOND;
    pfl_store_segments_list(&segments, destination->address.name, NULL);
    for (size_t i = segments.list.count; i--;) {
        const struct pfl_store_segment *segment = &segments.list.items[i];
        struct stat status;
        bool is_old = (uint64_t)segment->end + destination->keep <= now;
        size += !is_old && lstat(segment->path, &status) == 0 ? (uint64_t)status.st_size : 0;
        if (is_old || size > destination->most_bytes)
            unlink(segment->path);
    }
    pfl_store_segments_free(&segments);
}

/* Another exporter may have deleted it, to keep its own limit. */
static bool can_append(const struct pfl_destination *destination, uint32_t time)
{
    struct stat status;
    return destination->segment_fd >= 0 && pfl_destination_knows(destination, time) &&
           destination->segment_size <
               PFL_MIN(destination->most_bytes / SEGMENTS, LARGEST_SEGMENT) &&
           fstat(destination->segment_fd, &status) == 0 && status.st_nlink;
}

static void begin_segment(struct pfl_destination *destination, uint32_t time)
{
    pfl_file_close(&destination->segment_fd);
    pfl_map_free(&destination->known);
    destination->segment_size = 0;
    destination->start = time;
    destination->end = time + PFL_MIN(PFL_MAX(destination->keep / SEGMENTS, 1), LONGEST_SPAN);
}

/* A batch that fails leaves nothing behind, so it can be written again. */
static int append(struct pfl_destination *destination, uint64_t id, const struct pfl_buffer *packed)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/" PFL_SEGMENT_NAME, destination->address.name,
                 destination->start, destination->end, id) >= (int)sizeof path)
        return -ENAMETOOLONG;
    if (destination->segment_fd < 0 &&
        pfl_directory_make(destination->address.name, 0750, NULL) == 0)
        destination->segment_fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    if (destination->segment_fd < 0)
        return -pfl_errno();

    int result = pfl_file_write_at(destination->segment_fd, packed->bytes, packed->size,
                                   destination->segment_size);
    if (result == 0)
        destination->segment_size += packed->size;
    else if (!destination->segment_size)
        unlink(path);
    else if (ftruncate(destination->segment_fd, (off_t)destination->segment_size) < 0)
        return -pfl_errno();
    return result;
}

int pfl_deliver_to_directory(struct pfl_destination *destination,
                             const struct pfl_store_batch *batch, bool may_be_there,
                             struct perflet_error *error)
{
    (void)may_be_there;
    if (!can_append(destination, batch->time))
        begin_segment(destination, batch->time);

    struct pfl_store_batch news = *batch;
    struct pfl_buffer packed = {0};
    for (enum pfl_store_table table = 0; table < PFL_STORE_SAMPLES; table++) {
        news.tables[table] = (struct pfl_buffer){0};
        pfl_rows_put_new(table, &batch->tables[table], &destination->known, NULL,
                         &news.tables[table]);
    }
    int result = pfl_store_batch_pack(&news, &packed);
    if (result == 0)
        result = append(destination, batch->id, &packed);
    expire(destination);
    if (result < 0) {
        pfl_file_close(&destination->segment_fd);
        pfl_error_set_system(error, -result, "cannot write in %s", destination->address.name);
    }
    news.tables[PFL_STORE_SAMPLES] = (struct pfl_buffer){0};
    pfl_store_batch_free(&news);
    pfl_buffer_free(&packed);
    return result;
}
