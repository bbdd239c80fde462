#include "language/list_copier.h"

#include "base/clock.h"
#include "base/file.h"

#include <perflet/control.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define LONGEST_LEAD (PFL_MILLISECOND / 20) /* of a copy before its sample, or the reverse */
#define DISORDER (2 * PFL_MILLISECOND)      /* among the samples of different CPUs, at most */
#define FIRST_PID_NAMESPACE 0xeffffffc      /* its inode */

enum {
    RING_SIZE = 1 << 21,
    MOST_THREADS = 8192,
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static int create_map(enum bpf_map_type type, size_t value_size, uint32_t count)
{
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.map_type = type;
    attr.key_size = value_size ? sizeof(uint32_t) : 0;
    attr.value_size = (uint32_t)value_size;
    attr.max_entries = count;
    return pfl_bpf(BPF_MAP_CREATE, &attr);
}

static void *map_ring(const struct pfl_list_copier *copier, size_t size, int access, size_t offset)
{
    void *bytes = mmap(NULL, size, access, MAP_SHARED, copier->maps.ring, (off_t)offset);
    return bytes == MAP_FAILED ? NULL : bytes;
}

/* The events hold the program from then on. One that refuses it just has no copies. */
static void attach_program(struct perflet_sampler *sampler, int program)
{
    const struct perflet_event *event;
    for (size_t i = 0; (event = perflet_sampler_event(sampler, i)); i++)
        for (size_t which = 0; event->attr->sample_stack_user && which < event->id_count; which++)
            ioctl(perflet_events_fd(perflet_sampler_events(sampler), i, which),
                  PERF_EVENT_IOC_SET_BPF, program);
}

static void release(struct pfl_list_copier *copier)
{
    if (copier->tail)
        munmap(copier->tail, page_size());
    if (copier->ring)
        munmap((void *)copier->ring, page_size() + 2 * (size_t)RING_SIZE);
    copier->tail = NULL;
    copier->ring = NULL;
    pfl_file_close(&copier->maps.places);
    pfl_file_close(&copier->maps.scratch);
    pfl_file_close(&copier->maps.ring);
}

static void start(struct pfl_list_copier *copier)
{
    struct pfl_list_maps *maps = &copier->maps;
    size_t longest = sizeof(struct pfl_list_copy) + PFL_LIST_LONGEST * sizeof(struct pfl_list_node);
    struct stat status;
    *maps = (struct pfl_list_maps){-1, -1, -1};
    copier->was_tried = true;

    /* In a container, the program would have other ids for threads than we do. */
    if (stat("/proc/self/ns/pid", &status) < 0 || status.st_ino != FIRST_PID_NAMESPACE)
        return;
    maps->places = create_map(BPF_MAP_TYPE_LRU_HASH, sizeof(struct pfl_list_place), MOST_THREADS);
    if (maps->places < 0)
        return;
    maps->scratch = create_map(BPF_MAP_TYPE_PERCPU_ARRAY, longest, 1);
    maps->ring = create_map(BPF_MAP_TYPE_RINGBUF, 0, RING_SIZE);
    copier->tail = map_ring(copier, page_size(), PROT_READ | PROT_WRITE, 0);
    copier->ring = map_ring(copier, page_size() + 2 * (size_t)RING_SIZE, PROT_READ, page_size());
    int program = copier->tail && copier->ring ? pfl_list_program_load(maps) : -1;
    if (program < 0)
        release(copier);
    else
        attach_program(copier->sampler, program);
    pfl_file_close(&program);
}

void pfl_list_copier_free(struct pfl_list_copier *copier)
{
    if (copier->tail)
        release(copier);
}

void pfl_list_copier_watch(struct pfl_list_copier *copier, uint32_t tid,
                           const struct pfl_list_place *place)
{
    if (copier->sampler && !copier->was_tried)
        start(copier);
    if (!copier->tail)
        return;
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.map_fd = (uint32_t)copier->maps.places;
    attr.key = (uintptr_t)&tid;
    attr.value = (uintptr_t)place;
    pfl_bpf(BPF_MAP_UPDATE_ELEM, &attr);
}

const struct pfl_list_copy *pfl_list_copier_find(struct pfl_list_copier *copier,
                                                 const struct perflet_record *sample)
{
    if (!copier->tail)
        return NULL;
    unsigned long head = __atomic_load_n((const unsigned long *)copier->ring, __ATOMIC_ACQUIRE);
    const uint8_t *bytes = copier->ring + page_size();
    const struct pfl_list_copy *found = NULL;
    for (unsigned long at = *copier->tail, next; at != head; at = next) {
        const uint8_t *record = bytes + at % RING_SIZE;
        uint32_t size = __atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE);
        const struct pfl_list_copy *copy = (const void *)(record + BPF_RINGBUF_HDR_SZ);
        next = at + BPF_RINGBUF_HDR_SZ + (size & ~(uint32_t)BPF_RINGBUF_BUSY_BIT);
        if (size & BPF_RINGBUF_BUSY_BIT)
            continue;
        if (copy->time > sample->time + DISORDER)
            break;
        if (at == *copier->tail && copy->time + DISORDER < sample->time)
            __atomic_store_n(copier->tail, next, __ATOMIC_RELEASE);
        else if (copy->tid == sample->tid && copy->ip == sample->sample.ip &&
                 sample->time - copy->time + LONGEST_LEAD < 2 * LONGEST_LEAD)
            found = copy;
    }
    return found;
}
