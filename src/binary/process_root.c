#include "binary/process_root.h"

#include "base/map.h"

#include <stdio.h>
#include <unistd.h>

uint64_t pfl_process_root_id(uint32_t pid)
{
    char process[16] = "self";
    if (pid)
        snprintf(process, sizeof process, "%u", pid);
    char path[64];
    struct stat root;
    struct stat mounts = {0}; /* a kernel may lack namespaces */
    snprintf(path, sizeof path, "/proc/%s/root", process);
    if (stat(path, &root) < 0)
        return 0;
    snprintf(path, sizeof path, "/proc/%s/ns/mnt", process);
    stat(path, &mounts);
    const uint64_t numbers[] = {root.st_dev, root.st_ino, mounts.st_ino};
    return pfl_hash_bytes(numbers, sizeof numbers) | 1;
}

/* After chroot(), a path in /proc/PID/maps starts with the new root, and one in a record does not.
 */
static const char *path_inside(const char *root, const char *path)
{
    char prefix[PATH_MAX];
    ssize_t length = readlink(root, prefix, sizeof prefix);
    bool has_prefix =
        length > 1 && strncmp(path, prefix, (size_t)length) == 0 && path[length] == '/';
    return has_prefix ? path + length : path;
}

struct pfl_debug_files pfl_process_root_debug_files(uint32_t pid, const struct pfl_image *image,
                                                    const char *path)
{
    char root[32];
    snprintf(root, sizeof root, "/proc/%u/root", pid);
    struct pfl_search_paths paths = {.root = root};
    struct pfl_debug_search search = {.path = path_inside(root, path), .paths = &paths};

    struct pfl_debug_files files = {0};
    if (!pfl_debug_file_has_dwarf(image))
        image = files.debug = pfl_debug_file_find(image, search.path, &paths, NULL);
    if (image) {
        files.shared = pfl_debug_file_find_shared(&search, image, NULL);
        files.package = pfl_debug_file_find_package(&search, image);
    }
    return files;
}
