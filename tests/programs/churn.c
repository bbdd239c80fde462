/* Programs that make many things: page faults, mappings, children, or other programs. */
#include "ways.h"

#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGES = 3000,
    MAPPINGS = 30000,
    FORKS = 100,
    PROGRAMS = 2000,
};

FRAME static void touch(volatile char *page)
{
    *page = 1;
}

/* Exactly PAGES faults in touch(), over about a second. */
FRAME static void faults(void)
{
    size_t size = (size_t)getpagesize();
    char *pages =
        mmap(NULL, PAGES * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, PAGES * size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++) {
        touch(pages + i * size);
        if (i % 10 == 0)
            usleep(3000);
    }
}

/* Neighbours of equal rights would become one mapping. */
static void map_code(int number)
{
    int rights = PROT_READ | PROT_EXEC | (number % 2 ? PROT_WRITE : 0);
    if (mmap(NULL, 1, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        err(3, "cannot map");
}

/* Each child adds a mapping of its own. They are all alive at the end. */
FRAME static void mappings(void)
{
    int gate[2];
    for (int i = 0; i < MAPPINGS; i++)
        map_code(i);
    if (pipe(gate) < 0)
        err(1, "pipe");
    for (int i = 0; i < FORKS; i++) {
        if (fork() == 0) {
            map_code(i);
            close(gate[1]);
            _exit(read(gate[0], &(char){0}, 1) != 0);
        }
    }
    middle();
    close(gate[1]);
    while (wait(NULL) > 0)
        ;
}

FRAME static void briefly(void)
{
    spin(1000000);
    KEEP_FRAME();
}

/* Runs copies of itself, each with a path and a build id of its own. */
FRAME static void programs(void)
{
    static char bytes[1 << 20];
    ssize_t size = read(open("/proc/self/exe", O_RDONLY), bytes, sizeof bytes);
    char *note = size > 0 ? memmem(bytes, (size_t)size, "\3\0\0\0GNU", 8) : NULL;
    if (!note)
        errx(1, "cannot find its build id");
    for (int i = 0; i < PROGRAMS; i++) {
        char path[32];
        snprintf(path, sizeof path, "./copy-%d", i);
        memcpy(note + 8, &i, sizeof i);
        int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
        if (write(fd, bytes, (size_t)size) != size || close(fd) < 0)
            err(1, "%s", path);
        if (fork() == 0)
            _exit(execl(path, path, "briefly", NULL));
        wait(NULL);
    }
}

MAIN_WITH_WAYS(WAY(faults), WAY(mappings), WAY(briefly), WAY(programs))
