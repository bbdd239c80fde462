/* malloc and its family. Each calls the next function of its name, so any allocator will do. */
#include "recorder.h"
#include "sampling.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

static void free_first(void *block);

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    void (*free)(void *);
} next = {.free = free_first};

#define FIND(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))

/* False within the search itself: an older dlsym() asks for memory, but can do without. */
static bool find_next(void)
{
    static bool has_begun;
    if (!has_begun) {
        has_begun = true;
        FIND(calloc), FIND(realloc), FIND(aligned_alloc), FIND(memalign), FIND(posix_memalign);
        FIND(valloc), FIND(pvalloc), FIND(free), FIND(malloc);
    }
    return next.malloc;
}

static void free_first(void *block)
{
    if (find_next())
        next.free(block);
}

/* A block passes only once the thread has sampled, and so after the search. */
#define ALLOCATE(size, call) \
    (sampling_passes(size) ? (call) : find_next() ? sampling_take(call, size) : NULL)

/* Apart, so that the usual way through malloc() and free() needs no frame. */
__attribute__((noinline)) static void *sample_malloc(size_t size)
{
    return find_next() ? sampling_take(next.malloc(size), size) : NULL;
}

__attribute__((noinline)) static void free_sampled(void *block)
{
    sampling_forget(block);
    next.free(block);
}

EXPORTED void *malloc(size_t size)
{
    return sampling_passes(size) ? next.malloc(size) : sample_malloc(size);
}

EXPORTED void free(void *block)
{
    if (blocks_may_have(block))
        free_sampled(block);
    else
        next.free(block);
}

/* If the product overflows, the allocator refuses. */
EXPORTED void *calloc(size_t count, size_t size)
{
    return ALLOCATE(count * size, next.calloc(count, size));
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return ALLOCATE(size, next.aligned_alloc(alignment, size));
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    return ALLOCATE(size, next.memalign(alignment, size));
}

EXPORTED void *valloc(size_t size)
{
    return ALLOCATE(size, next.valloc(size));
}

EXPORTED void *pvalloc(size_t size)
{
    return ALLOCATE(size, next.pvalloc ? next.pvalloc(size) : NULL);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (sampling_passes(size))
        return next.posix_memalign(block, alignment, size);
    int code = find_next() ? next.posix_memalign(block, alignment, size) : ENOMEM;
    sampling_take(code ? NULL : *block, size);
    return code;
}

/* The block leaves the table first, since another thread may get its address at once. */
static void *reallocate_sampled(void *old, size_t size)
{
    uint32_t number = blocks_remove(old);
    void *block = next.realloc(old, size);
    bool is_kept = !block && size;
    if (number && !(is_kept && blocks_add(old, number)))
        recorder_tell_free(number);
    return sampling_take(block, size);
}

/* This counts as a free, and an allocation of the new size. */
EXPORTED void *realloc(void *old, size_t size)
{
    return blocks_may_have(old) ? reallocate_sampled(old, size)
                                : ALLOCATE(size, next.realloc(old, size));
}

EXPORTED void *reallocarray(void *old, size_t count, size_t size)
{
    size_t product;
    return realloc(old, __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product);
}

/* Those of C23, for which free() may always stand. */
EXPORTED void free_with_size(void *block) __asm__("free_sized");
EXPORTED void free_with_alignment(void *block) __asm__("free_aligned_sized");

void free_with_size(void *block)
{
    free(block);
}

void free_with_alignment(void *block)
{
    free(block);
}
