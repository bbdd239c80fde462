#include "tracker/span_rings.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define RING_PATH "/memfd:" PFL_SPAN_RING_NAME " (deleted)"
#define LONGEST_WRITE \
    (80 * PFL_MILLISECOND) /* a record that is later misses its place in the file */

enum {
    ALLOWANCE = PFL_SPAN_MARKS / 8 * 7, /* the rest is for threads that pass the limit together */
    MOST_NAMED = 4,                     /* processes in notices */
};

static void close_reader(struct pfl_span_reader *reader)
{
    munmap(reader->ring, sizeof *reader->ring);
    close(reader->fd);
    pfl_map_free(&reader->threads);
}

void pfl_span_rings_free(struct pfl_span_rings *rings)
{
    pfl_vector_each (reader, &rings->readers)
        close_reader(reader);
    pfl_vector_free(&rings->readers);
    pfl_notices_free(&rings->notices);
}

/* The process may have put anything at that descriptor meanwhile, so it is looked at first. */
static int open_ring(const char *path, struct stat *status)
{
    char target[sizeof RING_PATH + 1] = "";
    int found = readlink(path, target, sizeof target - 1) > 0 && strcmp(target, RING_PATH) == 0
                    ? pfl_file_open_regular(path, status)
                    : -1;
    int seals = found >= 0 ? fcntl(found, F_GET_SEALS) : -1;
    char again[32];
    snprintf(again, sizeof again, "/proc/self/fd/%d", found);
    bool is_whole = seals >= 0 && (seals & F_SEAL_SHRINK) && fstat(found, status) == 0 &&
                    status->st_size == sizeof(struct pfl_span_ring);
    int fd = is_whole ? open(again, O_RDWR | O_CLOEXEC) : -1;
    pfl_file_close(&found);
    return fd;
}

/* If the program has reached the old limit, it may have left marks out. */
static void move_limit(struct pfl_span_reader *reader)
{
    struct pfl_span_ring *ring = reader->ring;
    uint32_t old = __atomic_load_n(&ring->limit, __ATOMIC_RELAXED);
    if (reader->has_gap || !pfl_span_ring_is_before(old, reader->next + ALLOWANCE))
        return;
    reader->gap = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
    reader->has_gap = !pfl_span_ring_is_before(reader->gap, old);
    if (reader->has_gap)
        __atomic_fetch_add(&ring->reminders, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&ring->limit, reader->next + ALLOWANCE, __ATOMIC_RELEASE);
}

/* Returns 1 if the path is a ring that is being read, now or from before. */
static int add_reader(struct pfl_span_rings *rings, const char *path, bool is_new)
{
    struct stat status;
    struct pfl_span_reader reader = {.fd = open_ring(path, &status)};
    if (reader.fd < 0)
        return 0;
    reader.inode = status.st_ino;
    pfl_vector_each (other, &rings->readers) {
        if (other->inode == reader.inode) {
            close(reader.fd);
            return 1;
        }
    }
    reader.ring = mmap(NULL, sizeof *reader.ring, PROT_READ | PROT_WRITE, MAP_SHARED, reader.fd, 0);
    if (reader.ring == MAP_FAILED) {
        close(reader.fd);
        return 0;
    }
    if (!is_new) {
        reader.next = __atomic_load_n(&reader.ring->head, __ATOMIC_RELAXED);
        reader.dump_requests = __atomic_load_n(&reader.ring->dump_requests, __ATOMIC_RELAXED);
        __atomic_fetch_add(&reader.ring->reminders, 1, __ATOMIC_RELAXED);
    }
    move_limit(&reader);
    reader.has_gap &= is_new;
    if (pfl_vector_push(&rings->readers, reader))
        return 1;
    close_reader(&reader);
    return -ENOMEM;
}

int pfl_span_rings_take_record(struct pfl_span_rings *rings, const struct perflet_record *record)
{
    if (record->type != PERF_RECORD_MMAP2 ||
        !pfl_text_starts_with(record->mmap.filename, "/memfd:" PFL_SPAN_RING_NAME))
        return 0;
    if (!rings->handle) {
        __atomic_store_n(&rings->has_ignored, true, __ATOMIC_RELAXED);
        return 0;
    }
    char path[64];
    int length = snprintf(path, sizeof path, "/proc/%" PRIu32 "/fd/", record->mmap.pid);
    struct pfl_arena arena = {0};
    pfl_file_names names = {0};
    pfl_file_list(path, "*", &arena, &names);
    int found = 0;
    for (size_t i = 0; found >= 0 && i < names.count; i++) {
        snprintf(path + length, sizeof path - (size_t)length, "%s", names.items[i]);
        found =
            add_reader(rings, path, record->bytes.size != 0) ?: found; /* else it is from /proc */
    }
    pfl_vector_free(&names);
    pfl_arena_free(&arena);

    const struct pfl_thread *thread =
        pfl_tracker_find(rings->tracker, record->mmap.pid, record->mmap.pid);
    if (!found && thread && rings->notices.lines.entries.count < MOST_NAMED)
        pfl_notices_add(&rings->notices,
                        "the spans of %s are missing: it ended within milliseconds, closed their "
                        "descriptor, or may not be read",
                        thread->comm);
    return PFL_MIN(found, 0);
}

static int put_record(struct pfl_span_rings *rings, uint32_t pid, const struct pfl_span_mark *mark)
{
    char name[PFL_SPAN_NAME_SIZE + 1] = "";
    memcpy(name, mark->name, sizeof mark->name);
    struct perflet_record record = {
        .type = PERF_RECORD_KSYMBOL, .pid = pid, .tid = mark->tid, .time = mark->time};
    record.ksymbol = (struct perflet_ksymbol){
        .len = mark->depth,
        .ksym_type = PFL_KSYMBOL_SPAN,
        .flags = PFL_KSYMBOL_UNREGISTER | (mark->is_reminder ? PFL_KSYMBOL_REMINDER : 0),
        .name = name,
    };
    return rings->handle(rings->context, &record);
}

/* Their ends may be missing, so no later sample may be taken to lie in them. */
static int end_open_spans(struct pfl_span_rings *rings, struct pfl_span_reader *reader)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < reader->threads.capacity; i++) {
        struct pfl_map_slot slot = reader->threads.slots[i];
        struct pfl_span_mark end = {.time = reader->last_time, .tid = (uint32_t)slot.key};
        result = slot.value ? put_record(rings, (uint32_t)(slot.value - 1), &end) : 0;
    }
    pfl_map_free(&reader->threads);
    rings->gaps++;
    return result;
}

/* A ring is shared with forks, which need not be part of the target. */
static int take_mark(struct pfl_span_rings *rings, struct pfl_span_reader *reader,
                     const struct pfl_span_mark *mark)
{
    const struct pfl_thread *thread = pfl_map_get_pointer(&rings->tracker->threads, mark->tid);
    rings->marks++;
    rings->strangers += !thread;
    if (!thread)
        return 0;
    reader->last_time = PFL_MAX(reader->last_time, mark->time);
    if (!mark->depth && !*mark->name)
        pfl_map_remove(&reader->threads, mark->tid);
    else if (!pfl_map_set(&reader->threads, mark->tid, (uint64_t)thread->pid + 1))
        return -ENOMEM;
    return put_record(rings, thread->pid, mark);
}

/* Another recorder may let the program write over the mark while it is copied. */
static bool copy_mark(const struct pfl_span_reader *reader, struct pfl_span_mark *copy)
{
    const struct pfl_span_mark *mark = &reader->ring->marks[reader->next % PFL_SPAN_MARKS];
    if (__atomic_load_n(&mark->number, __ATOMIC_ACQUIRE) != reader->next + 1)
        return false;
    *copy = *mark;
    return __atomic_fetch_add(&reader->ring->head, 0, __ATOMIC_ACQ_REL) - reader->next <=
           PFL_SPAN_MARKS;
}

static int advance(struct pfl_span_rings *rings, struct pfl_span_reader *reader, uint64_t time)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < PFL_SPAN_MARKS; i++) {
        struct pfl_span_mark mark;
        if (reader->has_gap && !pfl_span_ring_is_before(reader->next, reader->gap)) {
            reader->has_gap = false;
            result = end_open_spans(rings, reader);
        }
        if (result < 0 || !copy_mark(reader, &mark) || mark.time > time)
            break;
        reader->next++;
        reader->stuck_since = 0;
        result = take_mark(rings, reader, &mark);
    }
    return result;
}

int pfl_span_rings_advance(struct pfl_span_rings *rings, uint64_t time)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < rings->readers.count; i++)
        result = advance(rings, &rings->readers.items[i], time);
    return result;
}

/* A writer may have been stopped or killed in the middle of a mark. All after it is given up. */
static int skip_if_stuck(struct pfl_span_rings *rings, struct pfl_span_reader *reader,
                         uint64_t time)
{
    struct pfl_span_mark mark;
    uint32_t head = __atomic_load_n(&reader->ring->head, __ATOMIC_RELAXED);
    if (head == reader->next || (copy_mark(reader, &mark) && mark.time <= pfl_now()))
        return 0;
    reader->stuck_since = reader->stuck_since ?: time;
    if (time - reader->stuck_since < LONGEST_WRITE)
        return 0;
    reader->next = head;
    reader->stuck_since = 0;
    reader->has_gap = false;
    __atomic_fetch_add(&reader->ring->reminders, 1, __ATOMIC_RELAXED);
    return end_open_spans(rings, reader);
}

static int pass_on_requests(struct pfl_span_rings *rings, struct pfl_span_reader *reader)
{
    uint32_t before = reader->dump_requests;
    reader->dump_requests = __atomic_load_n(&reader->ring->dump_requests, __ATOMIC_ACQUIRE);
    struct perflet_record record = {.type = PERF_RECORD_KSYMBOL, .time = pfl_now()};
    record.ksymbol = (struct perflet_ksymbol){.len = UINT32_MAX,
                                              .ksym_type = PFL_KSYMBOL_SPAN,
                                              .flags = PFL_KSYMBOL_UNREGISTER | PFL_KSYMBOL_DUMP,
                                              .name = ""};
    return reader->dump_requests != before ? rings->handle(rings->context, &record) : 0;
}

/* The reminders are for a file that begins in the middle of a long span. */
static void sweep(struct pfl_span_rings *rings)
{
    size_t kept = 0;
    pfl_vector_each (reader, &rings->readers) {
        __atomic_fetch_add(&reader->ring->reminders, 1, __ATOMIC_RELAXED);
        if (flock(reader->fd, LOCK_EX | LOCK_NB) == 0 &&
            reader->next == __atomic_load_n(&reader->ring->head, __ATOMIC_RELAXED) &&
            reader->dump_requests ==
                __atomic_load_n(&reader->ring->dump_requests, __ATOMIC_RELAXED))
            close_reader(reader);
        else
            rings->readers.items[kept++] = *reader;
    }
    rings->readers.count = kept;
}

int pfl_span_rings_end_round(struct pfl_span_rings *rings, uint64_t time)
{
    pfl_vector_each (reader, &rings->readers) {
        int result = advance(rings, reader, time) ?: skip_if_stuck(rings, reader, time) ?: pass_on_requests(rings, reader);
        if (result < 0)
            return result;
        move_limit(reader);
    }
    if (time - rings->last_sweep >= PFL_SECOND / 4) {
        rings->last_sweep = time;
        sweep(rings);
    }
    return 0;
}

void pfl_span_rings_explain(const struct pfl_span_rings *rings, struct pfl_notices *notices)
{
    if (__atomic_load_n(&rings->has_ignored, __ATOMIC_RELAXED))
        pfl_notices_add(notices, "a program marks spans, which are left out: only a recording in "
                                 "a file has them");
    pfl_notices_add_all(notices, &rings->notices);
    if (rings->gaps)
        pfl_notices_add(notices,
                        "spans came faster than they were read, %" PRIu64 " times: some are "
                        "missing or cut short, and their samples are in no span",
                        rings->gaps);
    if (rings->marks && rings->strangers == rings->marks)
        pfl_notices_add(notices, "spans are missing: their threads are not in the target, or have "
                                 "other ids in their own pid namespace");
}
