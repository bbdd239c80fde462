#include "tracker/procfs.h"

#include "base/file.h"
#include "event/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MOST_TRIES = 20, /* to find a thread that lasts until it is read */
};

/* Reads a number, and steps over the separator after it. */
static uint64_t take_number(char **at, int base)
{
    uint64_t number = strtoull(*at, at, base);
    *at += **at != '\0';
    return number;
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH". False if it is not. */
static bool parse_mapping(char *line, struct perflet_mmap *mapping)
{
    mapping->addr = take_number(&line, 16);
    mapping->len = take_number(&line, 16) - mapping->addr;
    if (strlen(line) < 4)
        return false;
    mapping->prot = (line[2] == 'x' ? PROT_EXEC : 0) | (line[0] == 'r' ? PROT_READ : 0) |
                    (line[1] == 'w' ? PROT_WRITE : 0);
    mapping->flags = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    line += 4;
    mapping->pgoff = take_number(&line, 16);
    mapping->maj = (uint32_t)take_number(&line, 16);
    mapping->min = (uint32_t)take_number(&line, 16);
    mapping->ino = take_number(&line, 10);
    line += strspn(line, " ");
    for (char *escape = line; (escape = strstr(escape, "\\012"));) {
        *escape++ = '\n';
        memmove(escape, escape + 3, strlen(escape + 3) + 1);
    }
    mapping->filename = *line ? line : "//anon";
    return true;
}

/* Returns how many there were. Any thread shows them all, except a main thread that has exited. */
static int read_mappings(pid_t pid, pid_t tid, pfl_record_handler *handle, void *context)
{
    char path[48];
    int count = 0;
    snprintf(path, sizeof path, "/proc/%d/task/%d/maps", pid, tid);
    struct pfl_buffer maps = {0};
    int result = pfl_file_read(path, &maps);

    struct perflet_record record = {.type = PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_USER};
    record.pid = record.mmap.pid = (uint32_t)pid;
    record.tid = record.mmap.tid = (uint32_t)tid;
    char *rest = (char *)maps.bytes;
    for (char *line; result >= 0 && (line = strsep(&rest, "\n"));)
        if (parse_mapping(line, &record.mmap) && ++count)
            result = handle(context, &record);
    pfl_buffer_free(&maps);
    return result < 0 ? result : count;
}

int pfl_procfs_all_mappings(pid_t pid, pfl_record_handler *handle, void *context)
{
    int result = read_mappings(pid, pid, handle, context);
    bool has_others = true;
    for (int tries = 0; result == 0 && has_others && tries < MOST_TRIES; tries++) {
        pfl_ids threads = {0};
        result = pfl_system_threads(pid, &threads);
        for (size_t i = 0; result == 0 && i < threads.count; i++) {
            result = read_mappings(pid, threads.items[i], handle, context);
            result = result == -ENOENT || result == -ESRCH ? 0 : result;
        }
        has_others = threads.count > 1;
        pfl_vector_free(&threads);
    }
    return result < 0 ? result : 0;
}

struct code_filter {
    pfl_record_handler *handle;
    void *context;
};

static int pass_on_code(void *context, const struct perflet_record *record)
{
    const struct code_filter *filter = context;
    return record->mmap.prot & PROT_EXEC ? filter->handle(filter->context, record) : 0;
}

int pfl_procfs_mappings(pid_t pid, pfl_record_handler *handle, void *context)
{
    return pfl_procfs_all_mappings(pid, pass_on_code, &(struct code_filter){handle, context});
}

static int pass_on_data(void *context, const struct perflet_record *given)
{
    const struct code_filter *filter = context;
    struct perflet_record record = *given;
    record.misc |= PERF_RECORD_MISC_MMAP_DATA;
    return record.mmap.prot & PROT_EXEC ? 0 : filter->handle(filter->context, &record);
}

int pfl_procfs_data_mappings(pid_t pid, pfl_record_handler *handle, void *context)
{
    return pfl_procfs_all_mappings(pid, pass_on_data, &(struct code_filter){handle, context});
}

int pfl_procfs_process(pid_t pid, pfl_record_handler *handle, void *context)
{
    pfl_ids threads = {0};
    int result = pfl_system_threads(pid, &threads);
    for (size_t i = 0; result >= 0 && i < threads.count; i++) {
        char path[48];
        char comm[64];
        struct perflet_record record = {
            .type = PERF_RECORD_COMM, .pid = (uint32_t)pid, .tid = (uint32_t)threads.items[i]};
        record.comm = (struct perflet_comm){record.pid, record.tid, comm};
        snprintf(path, sizeof path, "/proc/%d/task/%d/comm", pid, threads.items[i]);
        if (pfl_file_read_line(path, comm, sizeof comm) == 0)
            result = handle(context, &record);
    }
    pfl_vector_free(&threads);
    return result < 0 ? result : pfl_procfs_mappings(pid, handle, context);
}

pid_t pfl_procfs_process_of(pid_t tid)
{
    char path[32];
    char status[512];
    snprintf(path, sizeof path, "/proc/%d/status", tid);
    int result = pfl_file_read_line(path, status, sizeof status);
    const char *field = result == 0 ? strstr(status, "\nTgid:") : NULL;
    return field ? (pid_t)strtol(field + 6, NULL, 10) : result < 0 ? result : -EINVAL;
}
