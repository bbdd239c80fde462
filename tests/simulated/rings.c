/*
 * The program maps a copy of each ring, which is filled whenever it has waited or stopped an event.
 * On the way, the samples of hardware events get what only a PMU gives.
 */
#undef _FORTIFY_SOURCE
#include "simulated.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#define KERNEL_ENTRY 0xffffffff81e00000

enum {
    SKID_EVERY = 8, /* samples */
    LONGEST_RECORD = UINT16_MAX / 8 + 1,
    BRANCH_HW_INDEX = 1 << 17,
    FORMAT_LOST = 1 << 4,
};

struct ring {
    struct perf_event_mmap_page *real, *copy;
    size_t length;
    const struct sim_event *owner;
    uint64_t last_ip;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ring rings[64];
static const struct sim_event *sharers[1024]; /* hardware events that write to another's ring */
static size_t sharer_count;

void *sim_shadow_ring(void *pages, size_t length, const struct sim_event *owner)
{
    struct perf_event_mmap_page *copy =
        mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        abort();
    *copy = *(struct perf_event_mmap_page *)pages;
    pthread_mutex_lock(&lock);
    struct ring *ring = rings;
    while (ring->copy)
        if (++ring == rings + COUNT(rings))
            abort();
    *ring = (struct ring){pages, copy, length, owner, 0};
    pthread_mutex_unlock(&lock);
    return copy;
}

void sim_share_ring(const struct sim_event *event)
{
    if (event->pmu && !event->is_phantom)
        sharers[sharer_count++ % COUNT(sharers)] = event;
}

int munmap(void *pages, size_t length)
{
    FIND_REAL(munmap);
    for (struct ring *ring = rings; pages && ring < rings + COUNT(rings); ring++) {
        if (ring->copy != pages)
            continue;
        pthread_mutex_lock(&lock);
        real(ring->real, length);
        ring->copy = NULL;
        pthread_mutex_unlock(&lock);
    }
    return real(pages, length);
}

static const struct sim_event *sampler_of(const struct ring *ring, const uint64_t *words)
{
    if (!(ring->owner->attr.sample_type & PERF_SAMPLE_IDENTIFIER) || ring->owner->id == words[1])
        return ring->owner;
    for (size_t i = 0; i < COUNT(sharers) && sharers[i]; i++)
        if (sharers[i]->id == words[1])
            return sharers[i];
    return NULL;
}

/* The index of the word where the branches belong: perf_output_sample(). */
static size_t branch_position(const struct perf_event_attr *attr, const uint64_t *words)
{
    uint64_t one_word = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                        PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                        PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
    uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    size_t at = 1 + (size_t)__builtin_popcountll(attr->sample_type & one_word);
    if (attr->sample_type & PERF_SAMPLE_READ) {
        bool is_group = attr->read_format & PERF_FORMAT_GROUP;
        size_t each = 1 + __builtin_popcountll(attr->read_format & (PERF_FORMAT_ID | FORMAT_LOST));
        at += (is_group ? 1 + words[at] * each : each) +
              __builtin_popcountll(attr->read_format & times);
    }
    at += attr->sample_type & PERF_SAMPLE_CALLCHAIN ? 1 + words[at] : 0;
    return at + (attr->sample_type & PERF_SAMPLE_RAW ? 1 : 0);
}

/* One predicted branch, from the previous sample's address to this one's. */
static void add_branches(struct ring *ring, const struct perf_event_attr *attr, uint64_t *words,
                         uint64_t ip)
{
    struct perf_event_header *header = (void *)words;
    uint64_t from = ring->last_ip ? ring->last_ip : ip;
    bool has_index = attr->branch_sample_type & BRANCH_HW_INDEX;
    size_t added = 4 + has_index;
    size_t at = branch_position(attr, words);
    memmove(words + at + added, words + at, header->size - 8 * at);
    words[at] = 1;
    words[at + 1] = 0;
    memcpy(words + at + 1 + has_index, (uint64_t[]){from, ip, 2}, 3 * sizeof *words);
    header->size = (uint16_t)(header->size + 8 * added);
    ring->last_ip = ip;
}

/*
 * The interrupt of an imprecise event comes late, so the thread may be in the kernel by then, and
 * __perf_event_overflow() passes the sample on even if the event excludes the kernel.
 */
static void add_hardware_traits(struct ring *ring, const struct sim_event *event, uint64_t *words)
{
    static unsigned samples;
    const struct perf_event_attr *attr = &event->attr;
    struct perf_event_header *header = (void *)words;
    uint64_t *ip = words + 1 + ((attr->sample_type & PERF_SAMPLE_IDENTIFIER) != 0);
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        add_branches(ring, attr, words, *ip);

    bool is_arm = event->pmu->driver == SIM_ARM || event->pmu->driver == SIM_APPLE;
    if (attr->precise_ip && !is_arm) {
        header->misc |= attr->precise_ip > 1 ? PERF_RECORD_MISC_EXACT_IP : 0;
    } else if (attr->exclude_kernel && (attr->sample_type & PERF_SAMPLE_IP) &&
               ++samples % SKID_EVERY == 0) {
        header->misc = (header->misc & ~PERF_RECORD_MISC_CPUMODE_MASK) | PERF_RECORD_MISC_KERNEL;
        *ip = KERNEL_ENTRY + samples;
    }
}

static uint8_t *byte_at(const struct perf_event_mmap_page *page, uint64_t position)
{
    return (uint8_t *)page + page->data_offset + position % page->data_size;
}

static size_t before_end(const struct perf_event_mmap_page *page, uint64_t position, size_t size)
{
    size_t room = page->data_size - position % page->data_size;
    return size < room ? size : room;
}

/* False if the ring has no record, or its copy no room. */
static bool move_record(struct ring *ring)
{
    static uint64_t words[LONGEST_RECORD];
    const struct perf_event_header *header = (void *)words;
    uint64_t tail = ring->real->data_tail;
    uint64_t head = ring->copy->data_head;
    if (tail == __atomic_load_n(&ring->real->data_head, __ATOMIC_ACQUIRE))
        return false;
    size_t size = *(uint16_t *)(void *)byte_at(ring->real, tail + 6);
    uint64_t used = head - __atomic_load_n(&ring->copy->data_tail, __ATOMIC_ACQUIRE);
    if (used + size + 64 > ring->copy->data_size)
        return false;

    size_t first = before_end(ring->real, tail, size);
    memcpy(words, byte_at(ring->real, tail), first);
    memcpy((char *)words + first, byte_at(ring->real, 0), size - first);
    __atomic_store_n(&ring->real->data_tail, tail + size, __ATOMIC_RELEASE);

    const struct sim_event *event =
        header->type == PERF_RECORD_SAMPLE ? sampler_of(ring, words) : NULL;
    if (event && event->pmu)
        add_hardware_traits(ring, event, words);
    first = before_end(ring->copy, head, header->size);
    memcpy(byte_at(ring->copy, head), words, first);
    memcpy(byte_at(ring->copy, 0), (char *)words + first, header->size - first);
    __atomic_store_n(&ring->copy->data_head, head + header->size, __ATOMIC_RELEASE);
    return true;
}

/* It ends with a pass that finds nothing, so no record is there without its cause. */
void sim_fill_rings(void)
{
    pthread_mutex_lock(&lock);
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (struct ring *ring = rings; ring < rings + COUNT(rings); ring++)
            while (ring->copy && move_record(ring))
                has_moved = true;
    }
    pthread_mutex_unlock(&lock);
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    FIND_REAL(ppoll);
    int result = real(fds, count, timeout, mask);
    sim_fill_rings();
    return result;
}

int epoll_wait(int fd, struct epoll_event *ready, int most, int timeout)
{
    FIND_REAL(epoll_wait);
    int result = real(fd, ready, most, timeout);
    sim_fill_rings();
    return result;
}
