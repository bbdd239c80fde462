/* The program's end of the ring. It has the library's only mutable globals. */
#include <perflet/span.h>

#include "base/clock.h"
#include "base/macros.h"
#include "ring/span_ring.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct pfl_span_ring *process_ring; /* atomic; MAP_FAILED if there can be none */

/* With glibc, any other model would make the library depend on the dynamic loader too. */
#ifdef __GLIBC__
__attribute__((tls_model("initial-exec")))
#endif
static __thread struct span_stack {
    uint32_t tid;
    uint32_t reminders; /* the ring's count, when all open spans were last written */
    size_t depth;
    const char *names[PFL_SPAN_DEPTH];
} own;

static void begin_child(void)
{
    own.tid = 0;
}

/* The lock tells a recorder when the last process with this ring is gone. */
static struct pfl_span_ring *map_ring(int fd)
{
    if (fd < 0 || ftruncate(fd, sizeof(struct pfl_span_ring)) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) < 0 || flock(fd, LOCK_SH) < 0)
        return MAP_FAILED;
    return mmap(NULL, sizeof(struct pfl_span_ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

/* Of threads that race here, one wins. */
__attribute__((noinline)) static struct pfl_span_ring *create_ring(void)
{
    int saved = errno;
    int fd = memfd_create(PFL_SPAN_RING_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct pfl_span_ring *made = map_ring(fd);
    struct pfl_span_ring *other = NULL;
    if (made != MAP_FAILED)
        made->limit = PFL_SPAN_FIRST_MARKS;
    bool has_won = __atomic_compare_exchange_n(&process_ring, &other, made, false, __ATOMIC_ACQ_REL,
                                               __ATOMIC_ACQUIRE);
    if (has_won && made != MAP_FAILED) {
        pthread_atfork(NULL, NULL, begin_child);
        (void)mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    } else if (fd >= 0) {
        if (made != MAP_FAILED)
            munmap(made, sizeof *made);
        close(fd);
    }
    errno = saved;
    return has_won ? made : other;
}

static inline struct pfl_span_ring *find_ring(void)
{
    struct pfl_span_ring *ring = __atomic_load_n(&process_ring, __ATOMIC_ACQUIRE) ?: create_ring();
    return ring == MAP_FAILED ? NULL : ring;
}

static inline bool has_room(const struct pfl_span_ring *ring)
{
    return pfl_span_ring_is_before(__atomic_load_n(&ring->head, __ATOMIC_RELAXED),
                                   __atomic_load_n(&ring->limit, __ATOMIC_ACQUIRE));
}

static void put_mark(struct pfl_span_ring *ring, uint64_t time, size_t depth, const char *name,
                     bool is_reminder)
{
    uint32_t number = __atomic_fetch_add(&ring->head, 1, __ATOMIC_RELAXED);
    struct pfl_span_mark *mark = &ring->marks[number % PFL_SPAN_MARKS];
    mark->time = time;
    mark->tid = own.tid;
    mark->depth = (uint16_t)depth;
    mark->is_reminder = is_reminder;
    size_t length = strnlen(name, sizeof mark->name);
    memset(mark->name, 0, sizeof mark->name);
    memcpy(mark->name, name, length);
    __atomic_store_n(&mark->number, number + 1, __ATOMIC_RELEASE);
}

__attribute__((noinline)) static void write_mark(struct pfl_span_ring *ring, size_t depth,
                                                 const char *name)
{
    uint64_t time = pfl_now();
    uint32_t reminders = __atomic_load_n(&ring->reminders, __ATOMIC_RELAXED);
    if (!own.tid || own.reminders != reminders) {
        own.tid = (uint32_t)syscall(SYS_gettid);
        own.reminders = reminders;
        for (size_t outer = 0; outer < depth; outer++)
            put_mark(ring, time, outer, own.names[outer], true);
    }
    put_mark(ring, time, depth, name, false);
}

static inline void mark(size_t depth, const char *name)
{
    struct pfl_span_ring *ring = find_ring();
    if (PFL_UNLIKELY(ring && has_room(ring)))
        write_mark(ring, depth, name);
}

void perflet_span_begin(const char *name)
{
    size_t depth = own.depth++;
    if (depth < PFL_SPAN_DEPTH)
        mark(depth, own.names[depth] = name && *name ? name : "[no name]");
}

void perflet_span_end(void)
{
    if (own.depth && --own.depth < PFL_SPAN_DEPTH)
        mark(own.depth, "");
}

void perflet_span_request_save(void)
{
    struct pfl_span_ring *ring = find_ring();
    if (ring)
        __atomic_fetch_add(&ring->dump_requests, 1, __ATOMIC_RELEASE);
}
