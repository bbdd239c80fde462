#include "binary/binary.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>

static enum pfl_binary_kind kind_of(const char *path)
{
    if (strcmp(path, "[vdso]") == 0)
        return PFL_BINARY_VDSO;
    if (strcmp(path, PFL_KERNEL_PATH) == 0)
        return PFL_BINARY_KERNEL;
    return path[0] == '/' ? PFL_BINARY_FILE : PFL_BINARY_MEMORY;
}

struct pfl_binary *pfl_binaries_get(struct pfl_binaries *binaries, const char *path,
                                    const struct pfl_identity *identity)
{
    struct {
        struct pfl_identity identity;
        char path[PATH_MAX];
    } key;
    size_t length = strnlen(path, sizeof key.path);
    key.identity = identity ? *identity : (struct pfl_identity){0};
    memcpy(key.path, path, length);

    struct pfl_binary *binary = calloc(1, sizeof *binary);
    bool has_room = binary && pfl_vector_reserve(&binaries->list, binaries->list.count + 1);
    int index = has_room ? pfl_pool_add(&binaries->keys, &key, sizeof key.identity + length) : -1;
    if (index < 0 || (size_t)index < binaries->list.count) {
        free(binary);
        return index < 0 ? NULL : binaries->list.items[index];
    }

    binary->index = (size_t)index;
    binary->path = (char *)binaries->keys.entries.items[index].bytes + sizeof key.identity;
    binary->root = binaries->root;
    binary->identity = key.identity;
    binary->kind = kind_of(binary->path);
    binaries->list.items[binaries->list.count++] = binary;
    return binary;
}

struct pfl_binary *pfl_binaries_get_mapped(struct pfl_binaries *binaries,
                                           const struct perflet_mmap *mapping)
{
    static const char *const anonymous[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV"};

    for (size_t i = 0; i < PFL_COUNT(anonymous); i++)
        if (!*mapping->filename || pfl_text_starts_with(mapping->filename, anonymous[i]))
            return pfl_binaries_get(binaries, "[anon]", NULL);

    struct pfl_identity identity = {
        .inode = mapping->ino,
        .generation = mapping->ino_generation,
        .build_id_size = (uint32_t)PFL_MIN(mapping->build_id.size, PFL_BUILD_ID_LARGEST),
    };
    if (identity.build_id_size)
        memcpy(identity.build_id, mapping->build_id.data, identity.build_id_size);
    return pfl_binaries_get(binaries, mapping->filename, &identity);
}

int pfl_binaries_set_root(struct pfl_binaries *binaries, const char *root)
{
    if (root && !binaries->root)
        binaries->root = strdup(root);
    return root && !binaries->root ? -ENOMEM : 0;
}

static void close_image(struct pfl_binary *binary)
{
    pfl_frames_free(&binary->frames);
    pfl_image_close(binary->image);
    binary->image = NULL;
}

void pfl_binaries_free(struct pfl_binaries *binaries)
{
    pfl_vector_each (binary, &binaries->list) {
        close_image(*binary);
        free(*binary);
    }
    pfl_vector_free(&binaries->list);
    pfl_pool_free(&binaries->keys);
    free(binaries->root);
}

static bool is_the_same(const struct pfl_identity *identity, const struct pfl_image *image)
{
    if (!identity->build_id_size)
        return !identity->inode || identity->inode == image->status.st_ino;
    return PFL_MIN(image->build_id.size, PFL_BUILD_ID_LARGEST) == identity->build_id_size &&
           memcmp(image->build_id.data, identity->build_id, identity->build_id_size) == 0;
}

/* Keeps the image that was just opened, with `result`, if it is the right one. */
static bool adopt_image(struct pfl_binary *binary, int result)
{
    if (result == 0 && !is_the_same(&binary->identity, binary->image))
        result = -ESTALE;
    if (result == 0)
        result = pfl_frames_open(&binary->frames, binary->image);
    if (result < 0)
        close_image(binary);
    if (result == 0 || !binary->failure)
        binary->failure = -result;
    return result == 0;
}

/* The kernel gives all processes of one word size the same vdso, so ours stands for theirs. */
static int open_own_vdso(struct pfl_image **image)
{
#if UINTPTR_MAX > UINT32_MAX
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
#else
    const Elf32_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
#endif
    if (!header)
        return -ENOENT;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return pfl_image_open_memory(header, size, image);
}

const struct pfl_image *pfl_binary_image(struct pfl_binary *binary)
{
    if (binary->image || binary->failure)
        return binary->image;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s", binary->root ? binary->root : "", binary->path);
    if (binary->kind == PFL_BINARY_FILE)
        adopt_image(binary, pfl_image_open(path, &binary->image));
    else if (binary->kind == PFL_BINARY_VDSO && binary->identity.build_id_size)
        adopt_image(binary, open_own_vdso(&binary->image));
    return binary->image;
}

void pfl_binary_check(struct pfl_binary *binary)
{
    struct stat now;
    if (!binary->image || binary->kind != PFL_BINARY_FILE || stat(binary->path, &now) < 0)
        return;
    const struct stat *then = &binary->image->status;
    bool written = now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
                   now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
    if (now.st_dev != then->st_dev || now.st_ino != then->st_ino || !written)
        return;

    /* A build id can show that the same bytes were written again; an inode cannot. */
    close_image(binary);
    binary->overwritten = !binary->identity.build_id_size;
    binary->failure = binary->overwritten ? ESTALE : 0;
}

static void open_now(struct pfl_binary *binary, const struct perflet_mmap *mapping)
{
    bool as_wide_as_ours = (mapping->addr > UINT32_MAX) == (UINTPTR_MAX > UINT32_MAX);
    if (binary->kind == PFL_BINARY_VDSO && !binary->image && as_wide_as_ours)
        adopt_image(binary, open_own_vdso(&binary->image));

    pfl_binary_check(binary);
    if (binary->kind != PFL_BINARY_FILE || binary->overwritten || pfl_binary_image(binary))
        return;

    /* The file is deleted, or in another mount namespace. */
    char paths[3][PATH_MAX + 32];
    snprintf(paths[0], sizeof paths[0], "/proc/%u/root%s", mapping->pid, binary->path);
    snprintf(paths[1], sizeof paths[1], "/proc/%u/exe", mapping->pid);
    snprintf(paths[2], sizeof paths[2], "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
             mapping->addr, mapping->addr + mapping->len);
    for (size_t i = 0; i < PFL_COUNT(paths); i++)
        if (adopt_image(binary, pfl_image_open(paths[i], &binary->image)))
            break;
}

struct pfl_binary *pfl_binaries_capture(struct pfl_binaries *binaries, struct perflet_mmap *mapping)
{
    struct pfl_binary *found = pfl_binaries_get_mapped(binaries, mapping);
    if (found)
        open_now(found, mapping);
    if (!found || !found->image || found->identity.build_id_size || !found->image->build_id.size)
        return found;

    mapping->ino = mapping->ino_generation = 0;
    mapping->build_id = found->image->build_id;
    struct pfl_binary *identified = pfl_binaries_get_mapped(binaries, mapping);
    if (!identified)
        return NULL;
    mapping->build_id =
        (struct perflet_bytes){identified->identity.build_id, identified->identity.build_id_size};

    close_image(identified);
    identified->image = found->image;
    identified->frames = found->frames;
    identified->failure = 0;
    found->image = NULL;
    found->frames = (struct pfl_frames){0};
    return identified;
}
