#include "fuzz.h"

#include <sanitizer/allocator_interface.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    unsetenv("DEBUGINFOD_URLS");
    return setenv("PERF_BUILDID_DIR", FUZZ_ROOT, 1);
}

void touch(const void *bytes, uint64_t size)
{
    void *volatile copy = bytes ? malloc((size_t)size + 1) : NULL;
    if (copy)
        memcpy(copy, bytes, (size_t)size);
    free(copy);
}

void touch_text(const char *text)
{
    touch(text, text ? strlen(text) : 0);
}

const char *as_file(const void *bytes, size_t size)
{
    static char path[32];
    static int fd = -1;
    if (fd < 0)
        fd = memfd_create("input", MFD_CLOEXEC);
    require(ftruncate(fd, (off_t)size) == 0 && pwrite(fd, bytes, size, 0) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

/* The sanitizer does not guard the ends of a mapping, so the linker has files read into the heap.
 */
void *__real_mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset);
void *__wrap_mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset);
int __real_munmap(void *address, size_t size);
int __wrap_munmap(void *address, size_t size);

void *__wrap_mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (fd < 0 || !size)
        return __real_mmap64(address, size, protection, flags, fd, offset);
    void *bytes = calloc(1, size);
    require(bytes && pread(fd, bytes, size, offset) >= 0);
    return bytes;
}

int __wrap_munmap(void *address, size_t size)
{
    if (!__sanitizer_get_ownership(address))
        return __real_munmap(address, size);
    free(address);
    return 0;
}

/* Reading this machine's kernel symbols, or a binary that a seed names, would take a hundred times
 * as long as all the rest. */
int __wrap_pfl_kallsyms_load(void);
int __wrap_pfl_kallsyms_load(void)
{
    return 0;
}

void *__wrap_pfl_debug_file_find_binary(void);
void *__wrap_pfl_debug_file_find_binary(void)
{
    return NULL;
}
