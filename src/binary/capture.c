/* Opens the binaries of a live process, by whichever way still leads to them. */
#include "binary/binary.h"

#include "base/clock.h"
#include "base/text.h"
#include "binary/embedded.h"
#include "binary/memory_image.h"
#include "binary/process_root.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LARGEST_COPY = 4 << 20,
    MOST_COPIED = 32 << 20,
};

static void open_vdso(struct pfl_binary *binary, const struct perflet_mmap *mapping)
{
    struct pfl_image *image = NULL;
    bool as_wide_as_ours = (mapping->addr > UINT32_MAX) == (UINTPTR_MAX > UINT32_MAX);
    int result =
        as_wide_as_ours ? pfl_loaded_open_own_vdso(&image) : pfl_loaded_open(mapping, &image);
    if (as_wide_as_ours || result == 0 || binary->image)
        pfl_binary_adopt(binary, result, image);
}

/*
 * Before Linux 6.12, a mapping on overlayfs has the inode of the underlying file, which may not be
 * the one that stat() shows. So a file with another inode is still right if it has the same code.
 */
static struct pfl_image *prefer_file(struct pfl_image *copy, const char *path)
{
    struct pfl_image *file;
    bool is_same = pfl_embedded_open(path, &file) == 0 && pfl_loaded_is_copy_of(copy, file);
    if (is_same)
        file->mapped_inode = copy->mapped_inode;
    pfl_image_close(is_same ? copy : file);
    return is_same ? file : copy;
}

static void open_file(struct pfl_binary *binary, const struct perflet_mmap *mapping)
{
    pfl_binary_check(binary);
    if (binary->overwritten || pfl_binary_image(binary))
        return;

    /* The file is deleted, or in another mount namespace. */
    char paths[3][PATH_MAX + 32];
    struct pfl_image *image;
    snprintf(paths[0], sizeof paths[0], "/proc/%u/root%s", mapping->tid, binary->path);
    snprintf(paths[1], sizeof paths[1], "/proc/%u/exe", mapping->tid);
    snprintf(paths[2], sizeof paths[2], "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->tid,
             mapping->addr, mapping->addr + mapping->len);
    for (size_t i = 0; i < PFL_COUNT(paths); i++) {
        int result = pfl_embedded_open(paths[i], &image);
        if (pfl_binary_adopt(binary, result, image))
            return;
    }
    int result = pfl_loaded_open(mapping, &image);
    for (size_t i = 0; result == 0 && image->copy && i < PFL_COUNT(paths); i++)
        image = prefer_file(image, paths[i]);
    pfl_binary_adopt(binary, result, image);
}

/* One look serves for all mappings that the thread had made by then. */
static uint64_t root_of(struct pfl_binaries *binaries, uint32_t tid, uint64_t time)
{
    struct pfl_seen_root *last = &binaries->last_root;
    if (last->tid != tid || !time || time >= last->time) {
        *last = (struct pfl_seen_root){.time = pfl_now(), .tid = tid};
        last->id = pfl_process_root_id(tid);
    }
    return last->id;
}

/* They must be opened now, since the process's mounts go when it ends. */
static void keep_debug_files(struct pfl_binaries *binaries, struct pfl_binary *binary, uint32_t tid,
                             uint64_t time)
{
    const struct pfl_debug_files *kept = &binary->debug_files;
    if (binary->kind != PFL_BINARY_FILE || !binary->image || kept->debug || kept->shared ||
        kept->package)
        return;
    if (!binaries->own_root)
        binaries->own_root = pfl_process_root_id(0);
    uint64_t root = root_of(binaries, tid, time);
    if (!root || root == binaries->own_root || root == binary->searched_root)
        return;
    struct pfl_debug_files files = pfl_process_root_debug_files(tid, binary->image, binary->path);
    pthread_mutex_lock(&binary->lock);
    binary->searched_root = root;
    binary->debug_files = files;
    pthread_mutex_unlock(&binary->lock);
}

/* A package manager renames a new file over the old one, but cp and some builds write into it. */
static void keep_safe(struct pfl_binaries *binaries, struct pfl_binary *binary)
{
    struct pfl_image *image = binary->image;
    bool is_packaged =
        pfl_text_starts_with(binary->path, "/usr/") || pfl_text_starts_with(binary->path, "/lib");
    if (!image || image->copy || image->is_detached || is_packaged || image->size > LARGEST_COPY ||
        binaries->copied_bytes > MOST_COPIED)
        return;
    binaries->copied_bytes += image->size - binary->copied_size;
    binary->copied_size = image->size;
    pthread_mutex_lock(&binary->lock);
    pfl_image_detach(image);
    pthread_mutex_unlock(&binary->lock);
}

static uint64_t version_of(const struct stat *status)
{
    const uint64_t numbers[] = {status->st_dev, status->st_ino, status->st_size,
                                status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    return pfl_hash_bytes(numbers, sizeof numbers) | 1;
}

/* Whether the file is still the one that `file_identity` was read from. */
static bool is_unchanged(const struct pfl_binary *binary, uint32_t tid)
{
    char inside[PATH_MAX + 32];
    struct stat status;
    snprintf(inside, sizeof inside, "/proc/%u/root%s", tid, binary->path);
    return (stat(binary->path, &status) == 0 && version_of(&status) == binary->file_version) ||
           (stat(inside, &status) == 0 && version_of(&status) == binary->file_version);
}

/* Puts the build id into the mapping, in place of the inode, and returns the binary of that. */
static struct pfl_binary *identify(struct pfl_binaries *binaries, struct perflet_mmap *mapping,
                                   struct perflet_bytes build_id)
{
    mapping->ino = mapping->ino_generation = 0;
    mapping->build_id = build_id;
    struct pfl_binary *identified = pfl_binaries_get_mapped(binaries, mapping);
    if (identified) {
        mapping->build_id = pfl_identity_build_id(&identified->identity);
        pfl_binary_check(identified);
    }
    return identified;
}

static struct pfl_binary *capture(struct pfl_binaries *binaries, struct perflet_mmap *mapping)
{
    struct pfl_binary *found = pfl_binaries_get_mapped(binaries, mapping);
    if (!found)
        return NULL;
    binaries->paths->is_recording = true;

    /* Where whole CPUs are sampled, no mapping has a build id, and most are of the same files. */
    if (found->file_version && is_unchanged(found, mapping->tid)) {
        struct perflet_mmap known = *mapping;
        struct pfl_binary *identified =
            identify(binaries, &known, pfl_identity_build_id(&found->file_identity));
        if (!identified || identified->image) {
            *mapping = known;
            return identified;
        }
    }

    if (found->kind == PFL_BINARY_VDSO)
        open_vdso(found, mapping);
    else if (found->kind == PFL_BINARY_FILE)
        open_file(found, mapping);
    if (!found->image || found->identity.build_id_size || !found->image->build_id.size)
        return found;

    found->file_version = found->image->status.st_ino ? version_of(&found->image->status) : 0;
    found->file_identity = pfl_identity_of_build_id(found->image->build_id);
    struct pfl_binary *identified = identify(binaries, mapping, found->image->build_id);
    if (identified && !identified->image)
        pfl_binary_adopt(identified, 0, pfl_image_share(found->image));
    pfl_binary_close_image(found);
    return identified;
}

struct pfl_binary *pfl_binaries_capture(struct pfl_binaries *binaries, struct perflet_mmap *mapping,
                                        uint64_t time)
{
    struct pfl_binary *binary = capture(binaries, mapping);
    if (binary)
        keep_debug_files(binaries, binary, mapping->tid, time);
    if (binary && binary->identity.build_id_size)
        keep_safe(binaries, binary);
    return binary;
}
