#include "delivery/spool.h"

#include "base/clock.h"
#include "base/error.h"
#include "store/segments.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define WHOLE "[0-9]*-*.batch"
#define PART "[0-9]*-*.batch.part"

enum {
    MOST_IN_MEMORY = 16 << 20,
    ABANDONED_AFTER = 60, /* seconds */
};

static bool find_path(const struct pfl_spool *spool, const char *name, char path[static PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/%s", spool->directory, name) < PATH_MAX;
}

/* An exporter that was killed while it wrote has left a part. */
int pfl_spool_open(struct pfl_spool *spool, struct perflet_error *error)
{
    pthread_mutex_init(&spool->lock, NULL);
    int result = spool->directory ? pfl_directory_make(spool->directory, 0700, error) : 0;
    if (result == 0 && spool->directory)
        pfl_file_list(spool->directory, PART, &spool->arena, &spool->names);
    pfl_vector_each (name, &spool->names) {
        char path[PATH_MAX];
        struct stat status;
        if (find_path(spool, *name, path) && lstat(path, &status) == 0 &&
            status.st_mtime + ABANDONED_AFTER < time(NULL))
            unlink(path);
    }
    spool->names.count = 0;
    return result;
}

void pfl_spool_close(struct pfl_spool *spool)
{
    pfl_vector_each (packed, &spool->waiting)
        pfl_buffer_free(packed);
    pfl_vector_free(&spool->waiting);
    pfl_vector_free(&spool->names);
    pfl_arena_free(&spool->arena);
}

/* False for one that is not for this release, or not now. */
static bool unpack(struct pfl_spooled *taken)
{
    struct pfl_cursor in = pfl_cursor_over(taken->bytes.bytes, taken->bytes.size);
    struct pfl_cursor packed;
    int result = pfl_store_batch_next(&in, &taken->batch, &packed);
    if (result == 0)
        result = pfl_store_batch_unpack(&taken->batch, packed);
    taken->is_damaged = result == -EBADMSG;
    if (result < 0)
        pfl_store_batch_free(&taken->batch);
    return result == 0 || taken->is_damaged;
}

static void let_go(struct pfl_spooled *taken, bool deletes)
{
    if (deletes && taken->fd >= 0)
        unlink(taken->path);
    pfl_file_close(&taken->fd);
    pfl_store_batch_free(&taken->batch);
    pfl_buffer_free(&taken->bytes);
}

static bool take_file(const struct pfl_spool *spool, const char *name, struct pfl_spooled *taken)
{
    struct stat status;
    *taken = (struct pfl_spooled){.fd = -1};
    if (find_path(spool, name, taken->path))
        taken->fd = pfl_file_open_regular(taken->path, &status);
    if (taken->fd >= 0 && flock(taken->fd, LOCK_EX | LOCK_NB) == 0 &&
        pfl_file_read(taken->path, &taken->bytes) == 0 && unpack(taken))
        return true;
    let_go(taken, false);
    return false;
}

/* The caller has the lock. */
static struct pfl_buffer shift(struct pfl_spool *spool)
{
    struct pfl_buffer oldest = spool->waiting.items[0];
    memmove(spool->waiting.items, spool->waiting.items + 1, --spool->waiting.count * sizeof oldest);
    spool->waiting_bytes -= oldest.size;
    return oldest;
}

static void discard(struct pfl_spooled *taken, struct pfl_tally *discarded)
{
    struct pfl_tally tally = pfl_store_batch_weigh(&taken->batch);
    discarded->samples += tally.samples;
    discarded->period += tally.period;
    let_go(taken, true);
}

void pfl_spool_make_room(struct pfl_spool *spool, size_t size, struct pfl_tally *discarded)
{
    struct pfl_spooled taken;
    pthread_mutex_lock(&spool->lock);
    while (spool->waiting.count && spool->waiting_bytes + size > MOST_IN_MEMORY) {
        taken = (struct pfl_spooled){.bytes = shift(spool), .fd = -1};
        unpack(&taken);
        discard(&taken, discarded);
    }
    pthread_mutex_unlock(&spool->lock);

    struct pfl_arena arena = {0};
    pfl_file_names names = {0};
    uint64_t total = size;
    if (spool->directory)
        pfl_file_list(spool->directory, WHOLE, &arena, &names);
    for (size_t i = names.count; i--;) {
        struct stat status;
        if (find_path(spool, names.items[i], taken.path) && lstat(taken.path, &status) == 0)
            total += (uint64_t)status.st_size;
        if (total > spool->most_bytes && take_file(spool, names.items[i], &taken))
            discard(&taken, discarded);
    }
    pfl_vector_free(&names);
    pfl_arena_free(&arena);
}

static int write_file(const struct pfl_spool *spool, const struct pfl_buffer *packed)
{
    struct pfl_store_batch header;
    struct pfl_cursor in = pfl_cursor_over(packed->bytes, packed->size);
    pfl_store_batch_next(&in, &header, &(struct pfl_cursor){0});
    char path[PATH_MAX];
    char part[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%010" PRIu32 "-%016" PRIx64 ".batch", spool->directory,
                 header.time, header.id) >= PATH_MAX ||
        snprintf(part, sizeof part, "%s.part", path) >= PATH_MAX)
        return -ENAMETOOLONG;
    int fd = open(part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -pfl_errno();
    int result = pfl_file_write_at(fd, packed->bytes, packed->size, 0);
    if ((close(fd) < 0 && result == 0) || (result == 0 && rename(part, path) < 0))
        result = -pfl_errno();
    if (result < 0)
        unlink(part);
    return result;
}

/* The caller has the lock. */
static int save(struct pfl_spool *spool)
{
    int result = 0;
    while (result == 0 && spool->waiting.count) {
        result = spool->directory ? write_file(spool, spool->waiting.items) : -ENOENT;
        struct pfl_buffer saved = result == 0 ? shift(spool) : (struct pfl_buffer){0};
        pfl_buffer_free(&saved);
    }
    return result;
}

int pfl_spool_save(struct pfl_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    int result = save(spool);
    if (result == 0 && spool->is_memory_taken)
        result = -EBUSY;
    pthread_mutex_unlock(&spool->lock);
    return result;
}

/* The list has room for one more, so that the taker can always put its batch back. */
int pfl_spool_add(struct pfl_spool *spool, struct pfl_buffer packed)
{
    pthread_mutex_lock(&spool->lock);
    bool fits = pfl_vector_reserve(&spool->waiting, spool->waiting.count + 2) &&
                pfl_vector_push(&spool->waiting, packed);
    spool->waiting_bytes += fits ? packed.size : 0;
    int result = fits ? save(spool) : -ENOMEM;
    pthread_mutex_unlock(&spool->lock);
    if (!fits)
        pfl_buffer_free(&packed);
    return result;
}

static void start_over(struct pfl_spool *spool)
{
    spool->next_name = spool->names.count = 0;
    pfl_arena_free(&spool->arena);
}

bool pfl_spool_take(struct pfl_spool *spool, struct pfl_spooled *taken)
{
    /* Once the memory is empty, all that it held is among the files. */
    pthread_mutex_lock(&spool->lock);
    spool->is_memory_taken = spool->waiting.count;
    if (spool->is_memory_taken)
        *taken = (struct pfl_spooled){.bytes = shift(spool), .fd = -1};
    pthread_mutex_unlock(&spool->lock);
    if (spool->is_memory_taken) {
        taken->is_damaged |= !unpack(taken);
        return true;
    }

    if (spool->directory && !spool->names.count)
        pfl_file_list(spool->directory, WHOLE, &spool->arena, &spool->names);
    while (spool->next_name < spool->names.count)
        if (take_file(spool, spool->names.items[spool->next_name++], taken))
            return true;
    start_over(spool);
    return false;
}

void pfl_spool_settle(struct pfl_spool *spool, struct pfl_spooled *taken, bool deletes)
{
    pthread_mutex_lock(&spool->lock);
    if (!deletes && spool->is_memory_taken) {
        struct pfl_buffer *waiting = spool->waiting.items;
        memmove(waiting + 1, waiting, spool->waiting.count++ * sizeof *waiting);
        waiting[0] = taken->bytes;
        spool->waiting_bytes += taken->bytes.size;
        taken->bytes = (struct pfl_buffer){0};
    }
    spool->is_memory_taken = false;
    pthread_mutex_unlock(&spool->lock);
    let_go(taken, deletes);
    if (!deletes)
        start_over(spool);
}
