/* A library to preload. It cuts the file $CUT to $CUT_TO bytes as soon as that has been mapped. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
    void *mapping = (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
    const char *path = getenv("CUT") ?: "";
    struct stat mapped;
    struct stat named;
    if (fstat(fd, &mapped) == 0 && stat(path, &named) == 0 && mapped.st_ino == named.st_ino &&
        truncate(path, strtol(getenv("CUT_TO") ?: "0", NULL, 10)) < 0)
        abort();
    return mapping;
}
