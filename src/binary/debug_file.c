#include "binary/debug_file.h"

#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <zlib.h>

#define SYSTEM_DIRECTORY "/usr/lib/debug"

struct search {
    const struct pfl_image *image;
    const char *path;
    int folder_length;         /* of the path's directory, with its slash */
    char build_id[2 * 64 + 1]; /* in hexadecimal, or empty */
    const char *link;          /* the name in .gnu_debuglink, or NULL */
    uint32_t link_checksum;
    struct pfl_notices *notices;
    struct pfl_image *found;
};

static bool belongs(const struct search *search, const struct pfl_image *candidate)
{
    struct perflet_bytes id = search->image->build_id;
    if (id.size && candidate->build_id.size)
        return id.size == candidate->build_id.size &&
               memcmp(id.data, candidate->build_id.data, (size_t)id.size) == 0;
    return search->link && crc32_z(0, candidate->bytes, candidate->size) == search->link_checksum;
}

PFL_PRINTF(2) static void try_path(struct search *search, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    struct pfl_image *candidate;
    if (search->found || length >= PATH_MAX || strcmp(path, search->path) == 0 ||
        pfl_image_open(path, &candidate) < 0)
        return;
    if (belongs(search, candidate)) {
        search->found = candidate;
        return;
    }
    pfl_notices_add(search->notices, "ignoring %s: it is from another build of %s", path,
                    search->path);
    pfl_image_close(candidate);
}

static void try_directory(struct search *search, const char *directory, int length)
{
    if (*search->build_id)
        try_path(search, "%.*s/.build-id/%.2s/%s.debug", length, directory, search->build_id,
                 search->build_id + 2);
    if (search->link) {
        try_path(search, "%.*s%.*s%s", length, directory, search->folder_length, search->path,
                 search->link);
        try_path(search, "%.*s/%s", length, directory, search->link);
    }
}

static void read_link(struct search *search)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(pfl_image_section(search->image, ".gnu_debuglink", &header), NULL);
    if (!data)
        return;
    struct pfl_cursor cursor = pfl_cursor_over(data->d_buf, data->d_size);
    const char *name = pfl_cursor_string(&cursor);
    pfl_cursor_take(&cursor, 3 - strlen(name) % 4);
    search->link_checksum = pfl_cursor_u32(&cursor);
    search->link = cursor.failed ? NULL : name;
}

struct pfl_image *pfl_debug_file_find(const struct pfl_image *image, const char *path,
                                      const char *directories, struct pfl_notices *notices)
{
    struct search search = {
        .image = image,
        .path = path,
        .folder_length = (int)(pfl_text_base_name(path) - path),
        .notices = notices,
    };
    for (size_t i = 0; i < PFL_MIN(image->build_id.size, sizeof search.build_id / 2); i++)
        snprintf(search.build_id + 2 * i, 3, "%02x", ((const uint8_t *)image->build_id.data)[i]);
    read_link(&search);

    for (const char *at = directories ? directories : ""; *at; at += strspn(at, ":")) {
        size_t length = strcspn(at, ":");
        try_directory(&search, at, (int)length);
        at += length;
    }
    if (search.link) {
        try_path(&search, "%.*s%s", search.folder_length, path, search.link);
        try_path(&search, "%.*s.debug/%s", search.folder_length, path, search.link);
    }
    try_directory(&search, SYSTEM_DIRECTORY, sizeof SYSTEM_DIRECTORY - 1);
    return search.found;
}
