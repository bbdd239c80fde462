#include "tracker/kernel_maps.h"

#include "base/file.h"
#include "binary/kallsyms.h"
#include "perfdata/format.h"

#include <stdio.h>

struct receiver {
    pfl_record_handler *handle;
    void *context;
};

static int add_map(const struct receiver *to, const char *name, uint64_t start, uint64_t size,
                   uint64_t offset)
{
    struct perflet_record record = {.type = PERF_RECORD_MMAP, .misc = PERF_RECORD_MISC_KERNEL};
    record.mmap = (struct perflet_mmap){
        .pid = UINT32_MAX, .addr = start, .len = size, .pgoff = offset, .filename = name};
    return to->handle(to->context, &record);
}

/* A line is "NAME SIZE USERS DEPENDENCIES STATE 0xADDRESS". */
static int add_modules(const struct receiver *to, uint64_t text, uint64_t *text_end)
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
        result = add_map(to, name, start, strtoull(line + length, NULL, 10), 0);
        if (start > text)
            *text_end = PFL_MIN(*text_end, start);
    }
    pfl_buffer_free(&modules);
    return result;
}

int pfl_kernel_maps_read(pfl_record_handler *handle, void *context)
{
    const struct receiver *to = &(struct receiver){handle, context};
    struct pfl_kernel_start start = pfl_kallsyms_start();
    uint64_t text = start.address;
    char name[32];
    snprintf(name, sizeof name, PFL_KERNEL_MAPPING "%s", start.symbol);
    uint64_t end = UINT64_MAX;
    if (!text)
        return 0;
    int result = add_modules(to, text, &end);
    return result < 0 ? result : add_map(to, name, text, end - text, text);
}
