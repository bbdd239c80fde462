#include "unwind/memory.h"

#include "base/pool.h"

#include <errno.h>
#include <sys/uio.h>

enum {
    /* The registers that a frame saves lie just below its return address, and are read next. */
    READ_BEHIND = 256,
    LARGE_FRAME = 4096,
    PAGE = 4096,
    CACHE_LINE = 64,
    INNERMOST_BYTES = 1024,
    LARGEST_WINDOW = 64 << 10,
};

void pfl_memory_reset(struct pfl_memory *memory, struct pfl_stack_bytes window, unsigned word_size,
                      pid_t tid)
{
    /* A walk would wait for each line in turn. The last stack shows which most of them will be. */
    for (size_t at = 0; at < PFL_MIN(window.size, INNERMOST_BYTES); at += CACHE_LINE)
        __builtin_prefetch(window.bytes + at);
    for (size_t i = 0; i < PFL_MIN(memory->anchor_count, PFL_REMEMBERED_SLOTS); i++)
        if (memory->slots[i] - window.start < window.size)
            __builtin_prefetch(window.bytes + (memory->slots[i] - window.start));

    memory->window = window;
    memory->live = (struct pfl_stack_bytes){0};
    memory->word_size = word_size;
    memory->tid = tid;
    memory->anchor_count = 0;
    memory->first_outside = 0;
    memory->needs_proof = false;
    memory->failure = PERFLET_TRUNCATION_NONE;
}

/*
 * Reads the anchors and, right after them, `size` bytes at `start` into the chunk. Returns how many
 * of those it got, or -1 with errno.
 */
static ssize_t read_with_anchors(struct pfl_memory *memory, uint64_t start, size_t size,
                                 bool *anchors_hold)
{
    size_t count = PFL_MIN(memory->anchor_count, PFL_ANCHORS);
    uint8_t words[PFL_ANCHORS * 8];
    struct pfl_stack_bytes read = {0, count * memory->word_size, words};
    struct iovec local[] = {{words, (size_t)read.size}, {memory->chunk, size}};
    struct iovec remote[PFL_ANCHORS + 1];
    for (size_t i = 0; i < count; i++)
        remote[i] = (struct iovec){(void *)(uintptr_t)memory->anchors[i].slot, memory->word_size};
    remote[count] = (struct iovec){(void *)(uintptr_t)start, size};
    ssize_t got = process_vm_readv(memory->tid, local, 2, remote, count + 1, 0);

    *anchors_hold = count && got >= (ssize_t)read.size;
    for (size_t i = 0; *anchors_hold && i < count; i++) {
        uint64_t value;
        *anchors_hold =
            pfl_stack_bytes_read(&read, i * memory->word_size, memory->word_size, &value) &&
            value == memory->anchors[i].value;
    }
    return got < 0 ? -1 : PFL_MAX(got - (ssize_t)read.size, 0);
}

uint64_t pfl_memory_hash_anchors(const struct pfl_memory *memory)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < PFL_MIN(memory->anchor_count, PFL_ANCHORS); i++)
        hash += pfl_hash_bytes(&memory->anchors[i], sizeof *memory->anchors);
    return hash;
}

/*
 * When one large frame reaches past what is known, the anchors are its callees, which may come and
 * go while it stays. Their change then shows nothing.
 */
bool pfl_memory_is_in_large_frame(const struct pfl_memory *memory, uint64_t address)
{
    return !memory->anchor_count ||
           address - memory->anchors[(memory->anchor_count - 1) % PFL_ANCHORS].slot > LARGE_FRAME;
}

/*
 * The kernel's copy stops at a page that the thread never touched, as in a large local buffer.
 * Reading such a page maps the shared zero page there, so the next samples get past it.
 */
static void touch_gap(const struct pfl_memory *memory, uint64_t address)
{
    uint8_t bytes[LARGEST_WINDOW / PAGE];
    struct iovec local = {bytes, sizeof bytes};
    struct iovec remote[PFL_COUNT(bytes)];
    size_t count = 0;
    for (uint64_t at = memory->window.size;
         at < LARGEST_WINDOW && at < address - memory->window.start; at += PAGE)
        remote[count++] = (struct iovec){(void *)(uintptr_t)(memory->window.start + at), 1};
    if (count && (!memory->window.size || (uintptr_t)remote[0].iov_base % PAGE == 0))
        process_vm_readv(memory->tid, &local, 1, remote, count, 0);
}

static bool fail(struct pfl_memory *memory, enum perflet_truncation failure)
{
    memory->live.size = 0;
    memory->failure = failure;
    return false;
}

bool pfl_memory_read_live(struct pfl_memory *memory, uint64_t address, uint64_t *value)
{
    if (pfl_stack_bytes_read(&memory->live, address, memory->word_size, value))
        return true;
    if (!memory->first_outside)
        memory->first_outside = address;
    if (!memory->tid)
        return fail(memory, PERFLET_TRUNCATION_STACK_GONE);

    /* A read that meets the top of the stack returns the part below it. */
    uint64_t start = address - READ_BEHIND;
    bool held_before;
    bool hold_after;
    ssize_t size = read_with_anchors(memory, start, sizeof memory->chunk, &held_before);
    if (size < 0 && (errno == EPERM || errno == ENOSYS))
        return fail(memory, PERFLET_TRUNCATION_STACK_DENIED);
    memory->live = (struct pfl_stack_bytes){start, size < 0 ? 0 : (uint64_t)size, memory->chunk};
    if (!pfl_stack_bytes_read(&memory->live, address, memory->word_size, value))
        return fail(memory, PERFLET_TRUNCATION_STACK_GONE);

    /* Anchors that hold on both sides of that read very likely held during it. */
    memory->needs_proof =
        !held_before || read_with_anchors(memory, start, 0, &hold_after) < 0 || !hold_after;
    if (address == memory->first_outside)
        touch_gap(memory, address);
    if (memory->needs_proof && !pfl_memory_is_in_large_frame(memory, address))
        return fail(memory, PERFLET_TRUNCATION_STACK_CHANGED);
    return true;
}
