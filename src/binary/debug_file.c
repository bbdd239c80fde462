#include "binary/debug_file.h"

#include "base/abi.h"
#include "base/text.h"
#include "binary/sections.h"

#include <errno.h>
#include <stdio.h>
#include <zlib.h>

#define SYSTEM_DIRECTORY "/usr/lib/debug"

enum {
    LONGEST_ID = 64,
};

struct file_search {
    struct perflet_bytes id;
    char id_path[2 * LONGEST_ID + 2]; /* "xx/yyyy", or empty */
    const char *root;
    const char *path;  /* of the file that asks */
    int folder_length; /* of the path's directory, with its slash */
    const char *link;  /* the name in .gnu_debuglink, or NULL */
    uint32_t link_checksum;
    const struct pfl_image *asking;                                /* is never the answer */
    bool (*accepts)(const struct pfl_image *image, void *context); /* decides instead, if set */
    void *context;
    const struct pfl_search_paths *paths;
    struct pfl_notices *notices;
    struct pfl_image *found;
};

static struct file_search begin_search(struct perflet_bytes id, const char *path,
                                       const struct pfl_search_paths *paths)
{
    struct file_search search = {
        .id = id,
        .root = paths && paths->root ? paths->root : "",
        .path = path,
        .paths = paths,
        .folder_length = (int)(pfl_text_base_name(path) - path),
    };
    for (size_t i = 0; i < PFL_MIN(id.size, LONGEST_ID); i++)
        snprintf(search.id_path + 2 * i + (i > 0), 4, "%02x%s", ((const uint8_t *)id.data)[i],
                 i ? "" : "/");
    return search;
}

/* DWARF 5's form of the link to a shared file. That file has one too, with the same id. */
static const char *read_supplement(const struct pfl_image *image, struct perflet_bytes *id)
{
    struct pfl_cursor in = pfl_cursor_from(pfl_section_named(image, ".debug_sup"), 3);
    const char *name = pfl_cursor_string(&in);
    uint64_t size = pfl_cursor_uleb(&in);
    *id = (struct perflet_bytes){pfl_cursor_take(&in, size), in.failed ? 0 : size};
    id->size = id->data ? id->size : 0;
    return name;
}

static bool belongs(const struct file_search *search, const struct pfl_image *candidate)
{
    if (search->accepts)
        return search->accepts(candidate, search->context);
    struct perflet_bytes id = candidate->build_id;
    if (!id.size && !search->link)
        read_supplement(candidate, &id);
    if (search->id.size == PFL_BUILD_ID_LARGEST) /* as much as a recording holds */
        id.size = PFL_MIN(id.size, search->id.size);
    if (search->id.size && id.size)
        return search->id.size == id.size && memcmp(search->id.data, id.data, (size_t)id.size) == 0;
    return search->link && crc32_z(0, candidate->bytes, candidate->size) == search->link_checksum;
}

PFL_PRINTF(2) static void try_path(struct file_search *search, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    struct pfl_image *candidate;
    int result = search->found || length >= PATH_MAX ? -ENOENT : pfl_image_open(path, &candidate);
    if ((result == -EMFILE || result == -ENODEV) && search->notices)
        pfl_notices_add(search->notices, "ignoring %s: %s", path,
                        result == -EMFILE ? strerror(EMFILE) : "it is no regular file");
    if (result < 0)
        return;
    bool is_itself = search->asking && search->asking->status.st_ino == candidate->status.st_ino &&
                     search->asking->status.st_dev == candidate->status.st_dev;
    if (!is_itself && belongs(search, candidate)) {
        search->found = candidate;
        return;
    }
    if (!is_itself && search->notices)
        pfl_notices_add(search->notices, "ignoring %s: it is from another build of %s", path,
                        search->path);
    pfl_image_close(candidate);
}

static void try_directory(struct file_search *search, const char *root, const char *directory,
                          int length, const char *suffix)
{
    if (*search->id_path)
        try_path(search, "%s%.*s/.build-id/%s%s", root, length, directory, search->id_path, suffix);
    if (search->link) {
        try_path(search, "%s%.*s%.*s%s", root, length, directory, search->folder_length,
                 search->path, search->link);
        try_path(search, "%s%.*s/%s", root, length, directory, search->link);
    }
}

static void try_directories(struct file_search *search, const char *suffix)
{
    const struct pfl_search_paths *paths = search->paths;
    const char *at = paths && paths->debug_directories ? paths->debug_directories : "";
    for (; *at; at += strspn(at, ":")) {
        size_t length = strcspn(at, ":");
        try_directory(search, "", at, (int)length, suffix);
        at += length;
    }
    if (search->link) {
        const char *folder = search->path;
        try_path(search, "%s%.*s%s", search->root, search->folder_length, folder, search->link);
        try_path(search, "%s%.*s.debug/%s", search->root, search->folder_length, folder,
                 search->link);
    }
    if (*search->root)
        try_directory(search, search->root, SYSTEM_DIRECTORY, sizeof SYSTEM_DIRECTORY, suffix);
    try_directory(search, "", SYSTEM_DIRECTORY, sizeof SYSTEM_DIRECTORY, suffix);
}

bool pfl_debug_file_in_perf_cache(struct perflet_bytes build_id, const char *name,
                                  char path[static PATH_MAX])
{
    const char *chosen = secure_getenv("PERF_BUILDID_DIR");
    const char *home = secure_getenv("HOME");
    return build_id.size && (chosen || home) &&
           snprintf(path, PATH_MAX, "%s%s/.build-id/%s%s%s", chosen ? chosen : home,
                    chosen ? "" : "/.debug", begin_search(build_id, "", NULL).id_path,
                    *name ? "/" : "", name) < PATH_MAX;
}

static void try_perf_cache(struct file_search *search, const char *name)
{
    char path[PATH_MAX];
    if (pfl_debug_file_in_perf_cache(search->id, name, path))
        try_path(search, "%s", path);
}

static void try_servers(struct file_search *search, bool wants_executable)
{
    if (search->found || !search->paths)
        return;
    struct pfl_debuginfod_request request = {search->id, wants_executable, search->path,
                                             search->notices};
    char *path = pfl_debuginfod_fetch((struct pfl_debuginfod *)&search->paths->servers, &request);
    if (path)
        try_path(search, "%s", path);
    free(path);
}

struct pfl_debug_files pfl_debug_files_share(const struct pfl_debug_files *files)
{
    return (struct pfl_debug_files){pfl_image_share(files->debug), pfl_image_share(files->shared),
                                    pfl_image_share(files->package)};
}

void pfl_debug_files_close(struct pfl_debug_files *files)
{
    pfl_image_close(files->debug);
    pfl_image_close(files->shared);
    pfl_image_close(files->package);
    *files = (struct pfl_debug_files){0};
}

bool pfl_debug_file_has_dwarf(const struct pfl_image *image)
{
    return pfl_image_find_section(image, ".debug_info") ||
           pfl_image_find_section(image, ".zdebug_info");
}

struct pfl_image *pfl_debug_file_find(const struct pfl_image *image, const char *path,
                                      const struct pfl_search_paths *paths,
                                      struct pfl_notices *notices)
{
    struct file_search search = begin_search(image->build_id, path, paths);
    search.asking = image;
    search.notices = notices;

    struct pfl_cursor link = pfl_section_named(image, ".gnu_debuglink");
    const char *name = pfl_cursor_string(&link);
    pfl_cursor_take(&link, 3 - strlen(name) % 4);
    search.link_checksum = pfl_cursor_ordered_u32(&link, image->form.is_swapped);
    search.link = link.failed ? NULL : name;

    try_directories(&search, ".debug");
    try_perf_cache(&search, "debug");
    if (notices && *path == '/')
        try_servers(&search, false);
    return search.found;
}

struct pfl_image *pfl_debug_file_find_shared(const struct pfl_debug_search *given,
                                             const struct pfl_image *image,
                                             struct pfl_notices *notices)
{
    if (given->kept.shared)
        return pfl_image_share(given->kept.shared);
    struct pfl_cursor link = pfl_section_named(image, ".gnu_debugaltlink");
    const char *name = pfl_cursor_string(&link);
    struct perflet_bytes id = {link.at, pfl_cursor_left(&link)};
    if (!*name)
        name = read_supplement(image, &id);
    if (!*name)
        return NULL;

    /* A relative name starts from where the file really is, not from a link by build id. */
    char real[PATH_MAX];
    const char *path = image->path && realpath(image->path, real) ? real : image->path ?: "";
    struct file_search search = begin_search(id, path, given->paths);
    search.notices = notices;
    if (*name == '/')
        try_path(&search, "%s%s", search.root, name);
    else
        try_path(&search, "%.*s%s", search.folder_length, path, name);
    try_directories(&search, ".debug");
    if (notices)
        try_servers(&search, false);
    if (!search.found && notices)
        pfl_notices_add(notices, "inlined calls may be missing: %s needs %s", path, name);
    return search.found;
}

static bool is_package(const struct pfl_image *image, void *context)
{
    (void)context;
    return pfl_image_find_section(image, ".debug_cu_index");
}

struct pfl_image *pfl_debug_file_find_package(const struct pfl_debug_search *given,
                                              const struct pfl_image *image)
{
    if (given->kept.package)
        return pfl_image_share(given->kept.package);
    char name[NAME_MAX + 8];
    snprintf(name, sizeof name, "%s.dwp", pfl_text_base_name(given->path));
    struct file_search search = begin_search(image->build_id, given->path, given->paths);
    search.link = name;
    search.accepts = is_package;
    try_directories(&search, ".dwp");
    if (image->path) /* the debug file, or where the binary was found */
        try_path(&search, "%s.dwp", image->path);
    return search.found;
}

struct pfl_image *pfl_debug_file_find_split(const struct pfl_debug_search *given,
                                            const char *directory, const char *name,
                                            bool (*accepts)(const struct pfl_image *image,
                                                            void *context),
                                            void *context, struct pfl_notices *notices)
{
    struct file_search search = begin_search((struct perflet_bytes){0}, given->path, given->paths);
    search.link = pfl_text_base_name(name);
    search.accepts = accepts;
    search.context = context;
    search.notices = notices;
    directory = *name == '/' ? "" : directory ?: ".";
    if (*search.root)
        try_path(&search, "%s/%s/%s", search.root, directory, name);
    try_path(&search, "%s/%s", directory, name);
    try_path(&search, "%s%.*s%s", search.root, search.folder_length, search.path, name);
    try_directories(&search, "");
    return search.found;
}

static bool is_loadable(const struct pfl_image *image, void *context)
{
    (void)context;
    return image->segments.count;
}

struct pfl_image *pfl_debug_file_find_binary(struct perflet_bytes build_id, const char *path,
                                             const struct pfl_search_paths *paths)
{
    struct file_search search = begin_search(build_id, path, paths);
    search.accepts = build_id.size ? NULL : is_loadable;
    if (*search.root)
        try_path(&search, "%s/%s", search.root, pfl_text_base_name(path));
    if (!build_id.size)
        return search.found;
    if (*search.root)
        try_path(&search, "%s", path);
    try_directories(&search, "");
    try_perf_cache(&search, *path == '/' ? "elf" : "vdso");
    try_perf_cache(&search, ""); /* before perf 4.8 */
    if (*path == '/' && !(paths && paths->is_recording))
        try_servers(&search, true);
    return search.found;
}
