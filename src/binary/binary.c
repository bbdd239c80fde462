#include "binary/binary.h"

#include "base/text.h"
#include "binary/memory_image.h"
#include "binary/sections.h"

#include <errno.h>
#include <stdio.h>

#define DELETED " (deleted)"

static enum pfl_binary_kind kind_of(const char *path)
{
    if (strcmp(path, "[vdso]") == 0)
        return PFL_BINARY_VDSO;
    if (strcmp(path, PFL_KERNEL_PATH) == 0)
        return PFL_BINARY_KERNEL;
    return path[0] == '/' ? PFL_BINARY_FILE : PFL_BINARY_MEMORY;
}

static struct pfl_search_paths *paths_of(struct pfl_binaries *binaries)
{
    if (!binaries->paths)
        binaries->paths = calloc(1, sizeof *binaries->paths);
    return binaries->paths;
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

    bool is_jit = key.identity.inode && strcmp(path, PFL_ANONYMOUS_PATH) == 0;
    struct pfl_jit *jit =
        is_jit ? pfl_jit_create((uint32_t)key.identity.inode, key.identity.generation) : NULL;
    struct pfl_binary *binary = calloc(1, sizeof *binary);
    bool has_room = binary && (jit || !is_jit) && paths_of(binaries) &&
                    pfl_vector_reserve(&binaries->list, binaries->list.count + 1);
    int index = has_room ? pfl_pool_add(&binaries->keys, &key, sizeof key.identity + length) : -1;
    if (index < 0 || (size_t)index < binaries->list.count) {
        pfl_jit_destroy(jit);
        free(binary);
        return index < 0 ? NULL : binaries->list.items[index];
    }

    pthread_mutex_init(&binary->frames_lock, NULL);
    binary->jit = jit;
    binary->index = (size_t)index;
    binary->path = (char *)binaries->keys.entries.items[index].bytes + sizeof key.identity;
    binary->paths = binaries->paths;
    binary->identity = key.identity;
    binary->kind = kind_of(binary->path);
    binaries->list.items[binaries->list.count++] = binary;
    return binary;
}

struct pfl_binary *pfl_binaries_get_mapped(struct pfl_binaries *binaries,
                                           const struct perflet_mmap *mapping)
{
    static const char *const anonymous[] = {
        "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
        "[anon",  "[heap]",    "[stack",         "/memfd:doublemapper"};

    for (size_t i = 0; i < PFL_COUNT(anonymous); i++)
        if (!*mapping->filename || pfl_text_starts_with(mapping->filename, anonymous[i]))
            return pfl_binaries_get(binaries, PFL_ANONYMOUS_PATH, NULL);

    struct pfl_identity identity = {
        .inode = mapping->ino,
        .generation = mapping->ino_generation,
        .build_id_size = (uint32_t)PFL_MIN(mapping->build_id.size, PFL_BUILD_ID_LARGEST),
    };
    if (identity.build_id_size)
        memcpy(identity.build_id, mapping->build_id.data, identity.build_id_size);

    /* The kernel marks a file that has no name any more. Its identity tells it from a successor. */
    const char *mark = strstr(mapping->filename, DELETED);
    if (!mark || mark[strlen(DELETED)])
        return pfl_binaries_get(binaries, mapping->filename, &identity);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)(mark - mapping->filename), mapping->filename);
    return pfl_binaries_get(binaries, path, &identity);
}

static int keep_setting(char **kept, const char *given)
{
    char *copy = given ? strdup(given) : NULL;
    if (copy) {
        free(*kept);
        *kept = copy;
    }
    return given && !copy ? -ENOMEM : 0;
}

int pfl_binaries_set_root(struct pfl_binaries *binaries, const char *root)
{
    return paths_of(binaries) ? keep_setting(&binaries->paths->root, root) : -ENOMEM;
}

int pfl_binaries_set_debug_directories(struct pfl_binaries *binaries, const char *directories)
{
    return paths_of(binaries) ? keep_setting(&binaries->paths->debug_directories, directories)
                              : -ENOMEM;
}

void pfl_binary_close_image(struct pfl_binary *binary)
{
    pfl_frames_free(&binary->frames);
    pfl_image_close(binary->frames_file);
    pfl_image_close(binary->image);
    binary->image = binary->frames_file = NULL;
    binary->go = (struct pfl_go_table){0};
    binary->has_all_frames = false;
}

struct perflet_bytes pfl_binaries_kernel_id(const struct pfl_binaries *binaries)
{
    pfl_vector_each (binary, &binaries->list) {
        const struct pfl_identity *identity = &(*binary)->identity;
        if ((*binary)->kind == PFL_BINARY_KERNEL && identity->build_id_size)
            return (struct perflet_bytes){identity->build_id, identity->build_id_size};
    }
    return (struct perflet_bytes){0};
}

void pfl_binaries_free(struct pfl_binaries *binaries)
{
    pfl_vector_each (binary, &binaries->list) {
        pfl_binary_close_image(*binary);
        pfl_jit_destroy((*binary)->jit);
        free(*binary);
    }
    pfl_vector_free(&binaries->list);
    pfl_pool_free(&binaries->keys);
    if (binaries->paths) {
        free(binaries->paths->root);
        free(binaries->paths->debug_directories);
    }
    free(binaries->paths);
    binaries->paths = NULL;
}

static bool is_the_same(const struct pfl_binary *binary, const struct pfl_image *image)
{
    const struct pfl_identity *identity = &binary->identity;
    if (!identity->build_id_size) /* an inode means nothing on another machine */
        return !identity->inode || identity->inode == image->status.st_ino || binary->paths->root;

    /* An old perf pads a shorter id with zeros. */
    uint8_t id[PFL_BUILD_ID_LARGEST] = {0};
    if (image->build_id.size)
        memcpy(id, image->build_id.data, (size_t)PFL_MIN(image->build_id.size, sizeof id));
    return memcmp(id, identity->build_id, sizeof id) == 0;
}

bool pfl_binary_adopt(struct pfl_binary *binary, int result, struct pfl_image *image)
{
    pfl_binary_close_image(binary);
    binary->image = image;
    if (result == 0 && !is_the_same(binary, image))
        result = -ESTALE;
    if (result == 0)
        result = pfl_frames_open(&binary->frames, image);
    if (result == 0)
        pfl_go_table_open(&binary->go, image);
    else
        pfl_binary_close_image(binary);
    if (result == 0 || !binary->failure)
        binary->failure = -result;
    return result == 0;
}

const struct pfl_image *pfl_binary_image(struct pfl_binary *binary)
{
    struct perflet_bytes id = {binary->identity.build_id, binary->identity.build_id_size};
    bool is_known_vdso = binary->kind == PFL_BINARY_VDSO && id.size;
    if (binary->image || binary->failure || (binary->kind != PFL_BINARY_FILE && !is_known_vdso))
        return binary->image;

    char path[2 * PATH_MAX];
    struct pfl_image *image = NULL;
    snprintf(path, sizeof path, "%s%s", binary->paths->root ?: "", binary->path);
    int result = is_known_vdso ? pfl_loaded_open_own_vdso(&image) : pfl_image_open(path, &image);
    if (!pfl_binary_adopt(binary, result, image) &&
        (image = pfl_debug_file_find_binary(id, binary->path, binary->paths)))
        pfl_binary_adopt(binary, 0, image);
    return binary->image;
}

static void load_debug_frames(struct pfl_binary *binary)
{
    struct pfl_cursor section = pfl_section_named(binary->image, ".debug_frame");
    if (!pfl_cursor_left(&section))
        binary->frames_file = pfl_debug_file_find(binary->image, binary->path, binary->paths, NULL);
    if (binary->frames_file)
        section = pfl_section_named(binary->frames_file, ".debug_frame");
    if (pfl_cursor_left(&section)) {
        pfl_frames_add_debug(&binary->frames, section);
    } else {
        pfl_image_close(binary->frames_file);
        binary->frames_file = NULL;
    }
}

void pfl_binary_load_all_frames(struct pfl_binary *binary)
{
    pthread_mutex_lock(&binary->frames_lock);
    if (!binary->has_all_frames && binary->image && binary->image->arch) {
        binary->has_all_frames = true;
        load_debug_frames(binary);
    }
    pthread_mutex_unlock(&binary->frames_lock);
}

bool pfl_binary_is_rewritten(const struct pfl_binary *binary)
{
    struct stat now;
    return binary->image && !binary->image->is_detached && binary->kind == PFL_BINARY_FILE &&
           stat(binary->path, &now) == 0 && pfl_image_was_written(binary->image, &now);
}

void pfl_binary_check(struct pfl_binary *binary)
{
    if (!pfl_binary_is_rewritten(binary))
        return;

    /* A build id can show that the same bytes were written again; an inode cannot. */
    pfl_binary_close_image(binary);
    binary->overwritten = !binary->identity.build_id_size;
    binary->failure = binary->overwritten ? ESTALE : 0;
}
