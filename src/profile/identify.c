#include "profile/identify.h"

#include <errno.h>
#include <stdio.h>
#include <sys/utsname.h>

enum {
    PATH_OFFSET = 36, /* in the record of a build id */
};

void pfl_identify_mapping(const struct perflet_reader *reader, struct perflet_mmap *mapping)
{
    /* perflet gives each mapping its own, so one without is another file of the same path. */
    if (mapping->build_id.size || reader->is_own)
        return;
    struct perflet_bytes id = {0};
    if (mapping->addr <= UINT32_MAX && strcmp(mapping->filename, "[vdso]") == 0)
        id = pfl_build_ids_find(&reader->build_ids, "[vdso32]");
    if (!id.size)
        id = pfl_build_ids_find(&reader->build_ids, mapping->filename);
    if (id.size) {
        mapping->build_id = id;
        mapping->ino = mapping->ino_generation = 0;
    }
}

static struct pfl_binary *binary_with(struct pfl_binaries *binaries, const char *path,
                                      struct perflet_bytes build_id)
{
    struct pfl_identity identity = {.build_id_size = (uint32_t)build_id.size};
    memcpy(identity.build_id, build_id.data, identity.build_id_size);
    return pfl_binaries_get(binaries, path, &identity);
}

int pfl_identify_kernel(struct pfl_binaries *binaries, struct perflet_bytes build_id)
{
    return !build_id.size || binary_with(binaries, PFL_KERNEL_PATH, build_id) ? 0 : -ENOMEM;
}

bool pfl_identify_is_other_kernel(const struct perflet_reader *reader)
{
    struct utsname system;
    return !reader->is_unfinished &&
           (uname(&system) < 0 ||
            strcmp(pfl_reader_feature_text(reader, PFL_FEATURE_OSRELEASE), system.release) != 0);
}

void pfl_identify_note_missing(struct pfl_notices *notices, const struct pfl_binary *binary,
                               size_t count)
{
    char others[48] = " is";
    if (count > 1)
        snprintf(others, sizeof others, " and %zu other %s are", count - 1,
                 count > 2 ? "binaries" : "binary");
    pfl_notices_add(notices,
                    "%s%s missing, so frames show binary and offset: supply the recorded "
                    "machine's files with --symfs DIR, or in ~/.debug",
                    binary->path, others);
}

static void replace_binary(struct pfl_tasks *tasks, const struct pfl_binary *old,
                           struct pfl_binary *identified)
{
    for (size_t i = 0; i < tasks->threads.capacity; i++) {
        const struct pfl_thread *thread = (void *)(uintptr_t)tasks->threads.slots[i].value;
        if (!thread || thread->tid != thread->pid)
            continue;
        pfl_vector_each (mapping, &thread->space->mappings) {
            if (mapping->binary == old) {
                mapping->binary = identified;
                thread->space->version = ++tasks->versions;
            }
        }
    }
}

int pfl_identify_earlier(const struct perflet_reader *reader, struct pfl_tasks *tasks,
                         const struct perflet_record *record)
{
    struct pfl_cursor rest = pfl_cursor_from(
        pfl_cursor_over(record->bytes.data, (size_t)record->bytes.size), PATH_OFFSET);
    const char *path = pfl_cursor_string(&rest);
    struct perflet_bytes id = pfl_build_ids_find(&reader->build_ids, path);
    for (size_t i = 0; id.size && i < tasks->binaries->list.count; i++) {
        const struct pfl_binary *old = tasks->binaries->list.items[i];
        if (old->identity.build_id_size || old->kind == PFL_BINARY_MEMORY ||
            strcmp(old->path, path) != 0)
            continue;
        struct pfl_binary *identified = binary_with(tasks->binaries, path, id);
        if (!identified)
            return -ENOMEM;
        replace_binary(tasks, old, identified);
    }
    const struct pfl_build_id *kernel = &reader->build_ids.kernel;
    return pfl_identify_kernel(tasks->binaries,
                               (struct perflet_bytes){kernel->bytes, kernel->size});
}
