/* distinct N: one page fault under each of N different stacks. Record it with -e page-faults -c 1.
 * distinct deep N: half a second of CPU time at the bottom of a recursion N deep. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define KEPT __attribute__((noinline))

enum {
    PAGE = 4096,
    PAGES = 512,
    LEVELS = 20,
};

static char *pages;
static long faults;

KEPT static void fault(void)
{
    pages[faults++ % (size_t)PAGES * PAGE] = 1;
    if (faults % PAGES == 0)
        madvise(pages, (size_t)PAGES * PAGE, MADV_DONTNEED);
}

static void even(long path, int levels);
static void odd(long path, int levels);

/* Each bit of the path chooses a callee. The instructions keep the calls from being jumps. */
#define DESCEND(path, levels) \
    (!(levels) ? fault() : (path) % 2 ? odd((path) / 2, (levels)-1) : even((path) / 2, (levels)-1))

// NOLINTBEGIN(misc-no-recursion): that is what is measured
KEPT static void even(long path, int levels)
{
    DESCEND(path, levels);
    __asm__ volatile("nop");
}

KEPT static void odd(long path, int levels)
{
    DESCEND(path, levels);
    __asm__ volatile("nop; nop");
}

KEPT static void recurse(long levels)
{
    if (levels)
        recurse(levels - 1);
    while (!levels && clock() < CLOCKS_PER_SEC / 2)
        for (volatile int i = 0; i < 100000; i++)
            ;
    __asm__ volatile("nop");
}
// NOLINTEND(misc-no-recursion)

int main(int argc, char **argv)
{
    long count = strtol(argv[argc - 1], NULL, 10);
    pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                 -1, 0);
    if (argc == 3 && strcmp(argv[1], "deep") == 0)
        recurse(count);
    for (long i = 0; argc == 2 && i < count; i++)
        even(i, LEVELS);
    return 0;
}
