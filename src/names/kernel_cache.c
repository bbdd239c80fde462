#include "names/kernel_cache.h"

#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define FILE_NAME "kernel-functions-1"

/* The file has a header, the functions in order, and their names. */
struct cache_header {
    struct pfl_identity kernel;
    uint64_t count, file_size;
};

struct pfl_cached_function {
    uint64_t start;
    uint32_t size, name;
};

static bool is_running(const struct pfl_kernel *kernel)
{
    struct pfl_identity running = pfl_kallsyms_identity();
    return kernel->text && running.build_id_size &&
           memcmp(&running, &kernel->identity, sizeof running) == 0 && pfl_kallsyms_start().address;
}

/* Under sudo the environment may name another user's folder, which is left alone. */
static bool find_file(char path[static PATH_MAX], bool makes_folders)
{
    const char *given = secure_getenv("XDG_CACHE_HOME");
    bool is_given = given && *given == '/';
    const char *base = is_given ? given : secure_getenv("HOME");
    struct stat status;
    if (!base || strlen(base) > PATH_MAX / 2 || stat(base, &status) < 0 ||
        status.st_uid != geteuid())
        return false;
    snprintf(path, PATH_MAX, "%s%s/perflet/" FILE_NAME, base, is_given ? "" : "/.cache");
    for (char *slash = path + strlen(base); makes_folders && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return true;
}

bool pfl_kernel_cache_open(struct pfl_kernel_cache *cache, const struct pfl_kernel *kernel)
{
    char path[PATH_MAX];
    struct stat status;
    int fd = find_file(path, false) ? pfl_file_open_regular(path, &status) : -1;
    void *mapping = fd >= 0 && status.st_uid == geteuid() && is_running(kernel)
                        ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                        : MAP_FAILED;
    pfl_file_close(&fd);
    if (mapping == MAP_FAILED)
        return false;

    struct cache_header header;
    struct pfl_cursor in = pfl_cursor_over(mapping, (size_t)status.st_size);
    pfl_cursor_copy(&in, &header, sizeof header);
    const void *functions = pfl_cursor_array(&in, header.count, sizeof *cache->functions);
    *cache = (struct pfl_kernel_cache){mapping, (size_t)status.st_size, functions,
                                       (size_t)header.count, in};
    if (in.failed || header.file_size != cache->size ||
        memcmp(&header.kernel, &kernel->identity, sizeof header.kernel) != 0)
        pfl_kernel_cache_close(cache);
    return cache->mapping;
}

void pfl_kernel_cache_close(struct pfl_kernel_cache *cache)
{
    if (cache->mapping)
        munmap(cache->mapping, cache->size);
    *cache = (struct pfl_kernel_cache){0};
}

const char *pfl_kernel_cache_find(const struct pfl_kernel_cache *cache, uint64_t distance,
                                  uint64_t *within)
{
    size_t count =
        pfl_count_up_to(cache->functions, cache->count, sizeof *cache->functions, distance);
    const struct pfl_cached_function *function = count ? &cache->functions[count - 1] : NULL;
    if (!function || distance - function->start >= function->size)
        return NULL;
    struct pfl_cursor text = pfl_cursor_from(cache->names, function->name);
    const char *name = pfl_cursor_string(&text);
    *within = distance - function->start;
    return *name ? name : NULL;
}

static void encode(const struct pfl_kernel *kernel, const struct pfl_symbols *symbols,
                   struct pfl_buffer *out)
{
    struct cache_header header = {.kernel = kernel->identity};
    struct pfl_buffer names = {0};
    pfl_buffer_put(out, NULL, sizeof header);
    pfl_vector_each (symbol, &symbols->list) {
        if (symbol->is_of_module || symbol->start < kernel->text ||
            pfl_symbols_at(symbols, NULL, symbol->start) != symbol)
            continue;
        struct pfl_cached_function function = {symbol->start - kernel->text,
                                               (uint32_t)(symbol->end - symbol->start),
                                               (uint32_t)names.size};
        pfl_buffer_put(out, &function, sizeof function);
        pfl_buffer_string(&names, symbol->name);
        header.count++;
    }
    pfl_buffer_put(out, names.bytes, names.size);
    header.file_size = out->size;
    pfl_buffer_patch(out, 0, &header, sizeof header);
    out->failed |= names.failed;
    pfl_buffer_free(&names);
}

void pfl_kernel_cache_write(const struct pfl_kernel *kernel, const struct pfl_symbols *symbols)
{
    char path[PATH_MAX];
    char draft[PATH_MAX + 8];
    if (!symbols->list.count || !is_running(kernel) || !find_file(path, true))
        return;
    struct pfl_buffer bytes = {0};
    encode(kernel, symbols, &bytes);

    /* Past a limit on the size of files, a write would end the process with a signal. */
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = bytes.failed || bytes.size > limit.rlim_cur ? -1 : mkostemp(draft, O_CLOEXEC);
    if (fd >= 0 &&
        (pfl_file_write_at(fd, bytes.bytes, bytes.size, 0) < 0 || rename(draft, path) < 0))
        unlink(draft);
    pfl_file_close(&fd);
    pfl_buffer_free(&bytes);
}
