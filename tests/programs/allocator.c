/* Usage: allocator WAY. Allocates known amounts in known functions. */
// NOLINTBEGIN(clang-analyzer-*,misc-no-recursion): it leaks and recurses on purpose
#include "program.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    MANY = 20000,
};

static void *blocks[MANY];

/* So that the compiler cannot drop a call. */
static inline void *used(void *block)
{
    __asm__ volatile("" : "+r"(block)::"memory");
    return block;
}

#define ALLOCATOR(name, call)            \
    FRAME static void *name(size_t size) \
    {                                    \
        return used(call);               \
    }

static void *aligned(size_t size)
{
    void *block;
    return posix_memalign(&block, 256, size) == 0 ? block : NULL;
}

ALLOCATOR(seventy, malloc(size))
ALLOCATOR(thirty, malloc(size))
ALLOCATOR(large, malloc(size))
ALLOCATOR(small, malloc(size))
ALLOCATOR(kept, malloc(size))
ALLOCATOR(passing, malloc(size))
ALLOCATOR(by_malloc, malloc(size))
ALLOCATOR(by_calloc, calloc(size / 8, 8))
ALLOCATOR(by_realloc, realloc(used(NULL), size))
ALLOCATOR(by_reallocarray, reallocarray(used(NULL), size / 8, 8))
ALLOCATOR(by_aligned_alloc, aligned_alloc(64, size))
ALLOCATOR(by_memalign, memalign(64, size))
ALLOCATOR(by_posix_memalign, aligned(size))
ALLOCATOR(by_valloc, valloc(size))

/* A turn is 1,024 bytes, so a fixed interval would always choose the same function. */
FRAME static void rhythm(void)
{
    for (int i = 0; i < 1000000; i++) {
        free(seventy(717));
        free(thirty(307));
    }
}

/* Far faster than a ring can be emptied. */
FRAME static void sizes(void)
{
    for (int i = 0; i < 3000; i++)
        free(large(MIB));
    for (int i = 0; i < 65536; i++)
        free(small(16));
}

/* Each keeps half of its 32 blocks of a MiB. */
FRAME static void family(void)
{
    void *(*const ways[])(size_t) = {by_malloc,         by_calloc,        by_realloc,
                                     by_reallocarray,   by_aligned_alloc, by_memalign,
                                     by_posix_memalign, by_valloc};
    for (size_t way = 0; way < sizeof ways / sizeof *ways; way++) {
        for (int i = 0; i < 32; i++) {
            void *block = ways[way](MIB);
            if (i % 2)
                free(block);
        }
    }
}

FRAME static void *grow(void *block, size_t size)
{
    return used(realloc(block, size));
}

FRAME static void resizing(void)
{
    blocks[0] = grow(grow(passing(MIB), 2 * MIB), 4 * MIB);
    blocks[1] = kept(MIB);
    errno = 0;
    if (grow(blocks[1], SIZE_MAX / 2) || errno != ENOMEM || passing(SIZE_MAX / 2))
        exit(3);
    errno = EDOM;
    free(grow(passing(MIB), 0));
    if (errno != EDOM)
        exit(4);
}

static void *produce(void *share)
{
    for (size_t i = (size_t)share; i < MANY; i += 4)
        blocks[i] = (i % 10 ? passing : kept)(4096);
    return NULL;
}

static void *consume(void *share)
{
    for (size_t i = (size_t)share * MANY / 4; i < ((size_t)share + 1) * MANY / 4; i++)
        if (i % 10)
            free(blocks[i]);
    return NULL;
}

FRAME static void threads(void)
{
    pthread_t ids[4];
    for (int step = 0; step < 2; step++) {
        for (size_t i = 0; i < 4; i++)
            pthread_create(&ids[i], NULL, step ? consume : produce, (void *)i);
        for (size_t i = 0; i < 4; i++)
            pthread_join(ids[i], NULL);
    }
}

/* A child's free leaves the parent's block alone, and an exec frees all. */
FRAME static void forks(void)
{
    blocks[0] = kept(8 * MIB);
    if (fork() == 0) {
        free(blocks[0]);
        by_calloc(2 * MIB);
        _exit(0);
    }
    if (fork() == 0) {
        passing(16 * MIB);
        execl("/proc/self/exe", "allocator", "resizing", NULL);
    }
    while (wait(NULL) > 0)
        ;
}

/* Each allocates a fifth of the interval that the test uses. */
FRAME static void children(void)
{
    free(passing(1));
    for (int i = 0; i < 200; i++) {
        if (fork() == 0)
            _exit(!small(100 << 10));
        wait(NULL);
    }
}

FRAME static void peak(void)
{
    kept(10 * MIB);
    for (int i = 0; i < 50; i++)
        blocks[i] = passing(MIB);
    usleep(100000);
    for (int i = 0; i < 50; i++)
        free(blocks[i]);
    small(5 * MIB);
    usleep(100000);
}

FRAME static void descend(int levels)
{
    volatile char room[4000];
    room[0] = 0;
    if (levels)
        descend(levels - 1);
    else
        free(large(MIB));
    room[1] = room[0];
}

FRAME static void deep_first(void)
{
    descend(30);
    KEEP_FRAME();
}

FRAME static void deep_second(void)
{
    descend(30);
    KEEP_FRAME();
}

/* The two callers lie beyond the copy of the stack, and differ in nothing else. */
FRAME static void deep(void)
{
    for (int i = 0; i < 1000; i++)
        (i % 10 < 7 ? deep_first : deep_second)();
    KEEP_FRAME();
}

/* Frees more blocks than there are slots for, once the file "go" exists. */
FRAME static void flood(void)
{
    for (int i = 0; i < MANY / 2; i++)
        blocks[i] = passing(4096);
    close(creat("ready", 0644));
    while (access("go", F_OK) != 0)
        usleep(1000);
    for (int i = 0; i < MANY / 2; i++)
        free(blocks[i]);
    large(MIB);
    close(creat("done", 0644));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"rhythm", rhythm},     {"sizes", sizes},     {"family", family},
                {"resizing", resizing}, {"threads", threads}, {"forks", forks},
                {"children", children}, {"peak", peak},       {"flood", flood},
                {"deep", deep}};
    for (size_t i = 0; argc == 2 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            return 0;
        }
    }
    return 2;
}
// NOLINTEND(clang-analyzer-*,misc-no-recursion)
