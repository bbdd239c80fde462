#include "perfdata/build_ids.h"

#include "base/text.h"
#include "perfdata/format.h"

#include <errno.h>

enum {
    MISC_HAS_SIZE = 1 << 15,
    ID_FIELD_SIZE = 24,
};

static struct pfl_build_id take_id(struct pfl_cursor *entry, uint16_t misc)
{
    uint8_t field[ID_FIELD_SIZE];
    struct pfl_build_id id = {.size = PFL_BUILD_ID_LARGEST};
    pfl_cursor_copy(entry, field, sizeof field);
    if (misc & MISC_HAS_SIZE)
        id.size = PFL_MIN(field[PFL_BUILD_ID_LARGEST], id.size);
    else /* perf before 5.10 pads a shorter id with zeros */
        while (id.size && memcmp(field + id.size - 4, "\0\0\0", 4) == 0)
            id.size -= 4;
    memcpy(id.bytes, field, id.size);
    return id;
}

/* perf may know the kernel by the path of its vmlinux. */
static bool is_the_kernel(uint16_t mode, const char *path)
{
    if (mode != PERF_RECORD_MISC_KERNEL)
        return false;
    return path[0] == '[' ? pfl_text_starts_with(path, PFL_KERNEL_MAPPING)
                          : path[0] == '/' && !strstr(pfl_text_base_name(path), ".ko");
}

static int add_entry(struct pfl_build_ids *ids, struct pfl_cursor entry, uint16_t misc)
{
    struct pfl_build_id id = take_id(&entry, misc);
    const char *path = pfl_cursor_string(&entry);
    uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (entry.failed)
        return -EBADMSG;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return 0;
    if (is_the_kernel(mode, path) && !ids->kernel.size)
        ids->kernel = id;

    if (!pfl_vector_reserve(&ids->by_path, ids->by_path.count + 1))
        return -ENOMEM;
    int number = pfl_pool_add(&ids->paths, path, strlen(path));
    if (number < 0)
        return number;
    if ((size_t)number == ids->by_path.count)
        ids->by_path.items[ids->by_path.count++] = id;
    else if (memcmp(&ids->by_path.items[number], &id, sizeof id) != 0)
        ids->by_path.items[number].size = 0;
    return pfl_vector_push(&ids->entries, (struct pfl_build_id_entry){number, id}) ? 0 : -ENOMEM;
}

int pfl_build_ids_add(struct pfl_build_ids *ids, struct pfl_cursor entries, bool is_swapped)
{
    /* Before 2.6.35 an entry had no pid, which shows in where the kernel's name is. */
    struct pfl_cursor first = pfl_cursor_from(entries, 8 + ID_FIELD_SIZE);
    size_t pid_size = strcmp(pfl_cursor_string(&first), PFL_KERNEL_MAPPING) == 0 ? 0 : 4;

    int result = 0;
    while (result == 0 && pfl_cursor_left(&entries)) {
        struct perf_event_header header = pfl_header_at(entries, is_swapped);
        struct pfl_cursor entry = pfl_cursor_split(&entries, header.size);
        result = add_entry(ids, pfl_cursor_from(entry, sizeof header + pid_size), header.misc);
    }
    return result;
}

void pfl_build_ids_free(struct pfl_build_ids *ids)
{
    pfl_vector_free(&ids->entries);
    pfl_pool_free(&ids->paths);
    pfl_vector_free(&ids->by_path);
}

struct perflet_bytes pfl_build_ids_find(const struct pfl_build_ids *ids, const char *path)
{
    int number = pfl_pool_find(&ids->paths, path, strlen(path));
    if (number < 0)
        return (struct perflet_bytes){0};
    const struct pfl_build_id *id = &ids->by_path.items[number];
    return (struct perflet_bytes){id->bytes, id->size};
}

const char *pfl_build_ids_get(const struct pfl_build_ids *ids, size_t index,
                              struct perflet_bytes *id)
{
    if (index >= ids->entries.count)
        return NULL;
    const struct pfl_build_id_entry *entry = &ids->entries.items[index];
    *id = (struct perflet_bytes){entry->id.bytes, entry->id.size};
    return ids->paths.entries.items[entry->path].bytes;
}
