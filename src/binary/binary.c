#include "binary/binary.h"

#include "base/text.h"
#include "binary/embedded.h"
#include "binary/memory_image.h"
#include "binary/sections.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define DELETED " (deleted)"

enum {
    KEPT_UNUSED = 64, /* since a build or a script runs the same programs again and again */
};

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

static uint64_t hash_of(const char *path, const struct pfl_identity *identity)
{
    return pfl_hash_bytes(path, strlen(path)) + pfl_hash_bytes(identity, sizeof *identity);
}

static struct pfl_binary *add(struct pfl_binaries *binaries, const char *path,
                              const struct pfl_identity *identity, uint64_t hash)
{
    struct pfl_binary *binary = calloc(1, sizeof *binary + strlen(path) + 1);
    struct pfl_binary *next = pfl_map_get_pointer(&binaries->by_hash, hash);
    if (!binary || !paths_of(binaries) ||
        !pfl_vector_reserve(&binaries->list, binaries->list.count + 1) ||
        !pfl_vector_reserve(&binaries->gaps, binaries->list.count + 1) ||
        !pfl_map_set_pointer(&binaries->by_hash, hash, binary)) {
        free(binary);
        return NULL;
    }
    *binary = (struct pfl_binary){
        .index = binaries->gaps.count ? binaries->gaps.items[--binaries->gaps.count]
                                      : binaries->list.count++,
        .number = binaries->uses + 1,
        .path = memcpy(binary + 1, path, strlen(path) + 1),
        .paths = binaries->paths,
        .identity = *identity,
        .kind = kind_of(path),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .next_with_hash = next,
    };
    binaries->arrivals++;
    return binaries->list.items[binary->index] = binary;
}

struct pfl_binary *pfl_binaries_get(struct pfl_binaries *binaries, const char *path,
                                    const struct pfl_identity *identity)
{
    static const struct pfl_identity none;
    identity = identity ? identity : &none;
    uint64_t hash = hash_of(path, identity);
    struct pfl_binary *binary = pfl_map_get_pointer(&binaries->by_hash, hash);
    while (binary && (strcmp(binary->path, path) != 0 ||
                      memcmp(&binary->identity, identity, sizeof *identity) != 0))
        binary = binary->next_with_hash;
    if (!binary)
        binary = add(binaries, path, identity, hash);
    if (binary)
        binary->last_use = ++binaries->uses;
    return binary;
}

static struct pfl_binary *get_mapped_file(struct pfl_binaries *binaries,
                                          const struct perflet_mmap *mapping)
{
    static const char *const anonymous[] = {
        "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
        "[anon",  "[heap]",    "[stack",         "/memfd:doublemapper"};

    for (size_t i = 0; i < PFL_COUNT(anonymous); i++)
        if (!*mapping->filename || pfl_text_starts_with(mapping->filename, anonymous[i]))
            return pfl_binaries_get(binaries, PFL_ANONYMOUS_PATH, NULL);

    struct pfl_identity identity = pfl_identity_of_build_id(mapping->build_id);
    identity.inode = mapping->ino;
    identity.generation = mapping->ino_generation;

    /* The kernel marks a file that has no name any more. Its identity tells it from a successor. */
    const char *mark = strstr(mapping->filename, DELETED);
    if (!mark || mark[strlen(DELETED)])
        return pfl_binaries_get(binaries, mapping->filename, &identity);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)(mark - mapping->filename), mapping->filename);
    return pfl_binaries_get(binaries, path, &identity);
}

/* A recorder looks under the process's own root, for as long as the process is there. */
static bool find_embedded(struct pfl_binary *outer, const struct perflet_mmap *mapping,
                          struct pfl_inner_file *found)
{
    /* Reading a recording should not open every binary, and those with a build id rarely hold more.
     */
    if (!mapping->pgoff || mapping->pgoff < outer->embedded_from ||
        (mapping->build_id.size && !outer->paths->is_recording))
        return false;
    char file[2 * PATH_MAX];
    snprintf(file, sizeof file, "/proc/%u/root%s", mapping->tid, outer->path);
    if (!outer->paths->is_recording || access(file, F_OK) < 0)
        snprintf(file, sizeof file, "%s%s", outer->paths->root ?: "", outer->path);
    if (!outer->embedded_from)
        outer->embedded_from = pfl_embedded_first_offset(file);
    return mapping->pgoff >= outer->embedded_from &&
           pfl_embedded_find(file, outer->embedded_from, mapping, found);
}

struct pfl_binary *pfl_binaries_get_mapped(struct pfl_binaries *binaries,
                                           struct perflet_mmap *mapping)
{
    struct pfl_binary *binary = get_mapped_file(binaries, mapping);
    struct pfl_inner_file embedded;
    if (!binary || binary->kind != PFL_BINARY_FILE || !find_embedded(binary, mapping, &embedded))
        return binary;

    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s%s", binary->path, embedded.suffix) >= PATH_MAX)
        return binary;
    binary = pfl_binaries_get(
        binaries, path,
        &(struct pfl_identity){.inode = mapping->ino, .generation = mapping->ino_generation});
    if (binary) {
        mapping->build_id = (struct perflet_bytes){0};
        binary->embedded_from = UINT64_MAX;
        mapping->filename = binary->path;
        mapping->pgoff -= embedded.offset;
    }
    return binary;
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

/* The caller has the lock. */
static void close_image(struct pfl_binary *binary)
{
    pfl_frames_free(&binary->frames);
    pfl_image_close(binary->frames_file);
    pfl_image_close(binary->image);
    pfl_debug_files_close(&binary->debug_files);
    binary->searched_root = 0;
    binary->image = binary->frames_file = NULL;
    binary->go = (struct pfl_go_table){0};
    binary->has_all_frames = false;
}

void pfl_binary_close_image(struct pfl_binary *binary)
{
    pthread_mutex_lock(&binary->lock);
    close_image(binary);
    pthread_mutex_unlock(&binary->lock);
}

static void destroy(struct pfl_binaries *binaries, struct pfl_binary *binary)
{
    uint64_t hash = hash_of(binary->path, &binary->identity);
    struct pfl_binary *before = pfl_map_get_pointer(&binaries->by_hash, hash);
    if (before == binary && binary->next_with_hash) {
        pfl_map_probe(&binaries->by_hash, hash)->value = (uintptr_t)binary->next_with_hash;
    } else if (before == binary) {
        pfl_map_remove(&binaries->by_hash, hash);
    } else {
        while (before->next_with_hash != binary)
            before = before->next_with_hash;
        before->next_with_hash = binary->next_with_hash;
    }

    binaries->list.items[binary->index] = NULL;
    binaries->gaps.items[binaries->gaps.count++] = binary->index;
    binaries->copied_bytes -= binary->copied_size;
    close_image(binary);
    if (binary->generated)
        binary->free_generated(binary->generated);
    free(binary);
}

bool pfl_binaries_evict(struct pfl_binaries *binaries)
{
    if (binaries->arrivals < KEPT_UNUSED + (binaries->list.count - binaries->gaps.count) / 4)
        return false;
    binaries->arrivals = 0;

    struct unused_binary {
        uint64_t last_use;
        struct pfl_binary *binary;
    };
    PFL_VECTOR(struct unused_binary) unused = {0};
    pfl_vector_each (each, &binaries->list) {
        struct pfl_binary *binary = *each;
        if (binary && (binary->kind == PFL_BINARY_FILE || binary->generated) &&
            !__atomic_load_n(&binary->users, __ATOMIC_ACQUIRE) &&
            !pfl_vector_push(&unused, (struct unused_binary){binary->last_use, binary}))
            break;
    }
    pfl_vector_sort_by_key(&unused);
    size_t evicted = 0;
    for (; evicted + KEPT_UNUSED < unused.count; evicted++)
        destroy(binaries, unused.items[evicted].binary);
    pfl_vector_free(&unused);
    return evicted;
}

void pfl_binaries_free(struct pfl_binaries *binaries)
{
    /* Generated code holds its parent's binary, which must still be there when it lets go. */
    pfl_vector_each (binary, &binaries->list) {
        if (*binary && (*binary)->generated) {
            (*binary)->free_generated((*binary)->generated);
            (*binary)->generated = NULL;
        }
    }
    pfl_vector_each (binary, &binaries->list)
        if (*binary)
            destroy(binaries, *binary);
    pfl_vector_free(&binaries->list);
    pfl_vector_free(&binaries->gaps);
    pfl_map_free(&binaries->by_hash);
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
        return !identity->inode || identity->inode == image->status.st_ino ||
               identity->inode == image->mapped_inode || binary->paths->root;

    /* An old perf pads a shorter id with zeros. */
    uint8_t id[PFL_BUILD_ID_LARGEST] = {0};
    if (image->build_id.size)
        memcpy(id, image->build_id.data, (size_t)PFL_MIN(image->build_id.size, sizeof id));
    return memcmp(id, identity->build_id, sizeof id) == 0;
}

bool pfl_binary_adopt(struct pfl_binary *binary, int result, struct pfl_image *image)
{
    pthread_mutex_lock(&binary->lock);
    close_image(binary);
    binary->image = image;
    if (result == 0 && !is_the_same(binary, image))
        result = -ESTALE;
    if (result == 0)
        result = pfl_frames_open(&binary->frames, image);
    if (result == 0)
        pfl_go_table_open(&binary->go, image);
    else
        close_image(binary);
    if (result == 0 || !binary->failure)
        binary->failure = -result;
    pthread_mutex_unlock(&binary->lock);
    return result == 0;
}

struct pfl_image *pfl_binary_share_image(struct pfl_binary *binary, int *failure)
{
    pthread_mutex_lock(&binary->lock);
    struct pfl_image *image = binary->image ? pfl_image_open_twin(binary->image) : NULL;
    *failure = image ? 0 : binary->image ? ESTALE : binary->failure;
    pthread_mutex_unlock(&binary->lock);
    return image;
}

struct pfl_debug_files pfl_binary_share_debug_files(struct pfl_binary *binary)
{
    pthread_mutex_lock(&binary->lock);
    struct pfl_debug_files files = pfl_debug_files_share(&binary->debug_files);
    pthread_mutex_unlock(&binary->lock);
    return files;
}

const struct pfl_image *pfl_binary_image(struct pfl_binary *binary)
{
    struct perflet_bytes id = pfl_identity_build_id(&binary->identity);
    bool is_known_vdso = binary->kind == PFL_BINARY_VDSO && id.size;
    if (binary->image || binary->failure || (binary->kind != PFL_BINARY_FILE && !is_known_vdso))
        return binary->image;

    char path[2 * PATH_MAX];
    struct pfl_image *image = NULL;
    snprintf(path, sizeof path, "%s%s", binary->paths->root ?: "", binary->path);
    int result = is_known_vdso ? pfl_loaded_open_own_vdso(&image) : pfl_embedded_open(path, &image);
    if (!pfl_binary_adopt(binary, result, image) &&
        (image = pfl_debug_file_find_binary(id, binary->path, binary->paths)))
        pfl_binary_adopt(binary, 0, image);
    return binary->image;
}

static void load_debug_frames(struct pfl_binary *binary)
{
    struct pfl_cursor section = pfl_section_named(binary->image, ".debug_frame");
    if (!pfl_cursor_left(&section))
        binary->frames_file =
            pfl_image_share(binary->debug_files.debug)
                ?: pfl_debug_file_find(binary->image, binary->path, binary->paths, NULL);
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
    pthread_mutex_lock(&binary->lock);
    if (!binary->has_all_frames && binary->image && binary->image->arch) {
        binary->has_all_frames = true;
        load_debug_frames(binary);
    }
    pthread_mutex_unlock(&binary->lock);
}

static bool is_rewritten(const struct pfl_binary *binary)
{
    struct stat now;
    return binary->image && !binary->image->is_detached && binary->kind == PFL_BINARY_FILE &&
           stat(binary->path, &now) == 0 && pfl_image_was_written(binary->image, &now);
}

void pfl_binary_check(struct pfl_binary *binary)
{
    if (!is_rewritten(binary))
        return;

    /* A build id can show that the same bytes were written again; an inode cannot. */
    pthread_mutex_lock(&binary->lock);
    close_image(binary);
    binary->overwritten = !binary->identity.build_id_size;
    binary->failure = binary->overwritten ? ESTALE : 0;
    pthread_mutex_unlock(&binary->lock);
}
