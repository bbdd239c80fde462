#include "recorder/kernel_maps.h"

#include "base/file.h"
#include "symbol/kallsyms.h"

#include <errno.h>
#include <stdio.h>

static int add_map(struct pfl_pipeline *pipeline, const char *name, uint64_t start, uint64_t size,
                   uint64_t offset)
{
    struct perflet_record record = {.type = PERF_RECORD_MMAP, .misc = PERF_RECORD_MISC_KERNEL};
    record.mmap = (struct perflet_mmap){
        .pid = UINT32_MAX, .addr = start, .len = size, .pgoff = offset, .filename = name};
    return pfl_pipeline_add(pipeline, &record);
}

/* A line is "NAME SIZE USERS DEPENDENCIES STATE 0xADDRESS". */
static int add_modules(struct pfl_pipeline *pipeline, uint64_t text, uint64_t *text_end)
{
    struct pfl_buffer modules = {0};
    char *rest = pfl_file_read("/proc/modules", &modules) == 0 ? (char *)modules.bytes : NULL;
    int result = 0;
    for (char *line; result == 0 && (line = strsep(&rest, "\n"));) {
        const char *address = strstr(line, " 0x");
        uint64_t start = address ? strtoull(address, NULL, 16) : 0;
        if (!start)
            continue;
        char name[80];
        int length = (int)strcspn(line, " ");
        snprintf(name, sizeof name, "[%.*s]", length, line);
        result = add_map(pipeline, name, start, strtoull(line + length, NULL, 10), 0);
        if (start > text)
            *text_end = PFL_MIN(*text_end, start);
    }
    pfl_buffer_free(&modules);
    return result;
}

/* With the build id in the file, perf knows whether its own kallsyms apply. */
static int add_build_id(struct pfl_binaries *binaries)
{
    struct pfl_buffer notes = {0};
    struct pfl_identity identity = {0};
    if (pfl_file_read("/sys/kernel/notes", &notes) == 0) {
        struct perflet_bytes id = pfl_notes_build_id(pfl_cursor_over(notes.bytes, notes.size), 4);
        identity.build_id_size = (uint32_t)PFL_MIN(id.size, sizeof identity.build_id);
        if (id.size)
            memcpy(identity.build_id, id.data, identity.build_id_size);
    }
    pfl_buffer_free(&notes);
    return pfl_binaries_get(binaries, PFL_KERNEL_PATH, &identity) ? 0 : -ENOMEM;
}

int pfl_kernel_maps_add(struct pfl_pipeline *pipeline)
{
    uint64_t text = pfl_kallsyms_text_address();
    uint64_t end = UINT64_MAX;
    if (!text)
        return 0;
    int result = add_modules(pipeline, text, &end);
    if (result == 0)
        result = add_map(pipeline, PFL_KERNEL_MAPPING "_text", text, end - text, text);
    return result < 0 ? result : add_build_id(&pipeline->binaries);
}
