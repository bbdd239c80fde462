#include "process/procfs.h"

#include "base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Reads a number, and steps over the separator after it. */
static uint64_t take_number(char **at, int base)
{
    uint64_t number = strtoull(*at, at, base);
    *at += **at != '\0';
    return number;
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH". False unless it maps code. */
static bool parse_mapping(char *line, struct perflet_mmap *mapping)
{
    mapping->addr = take_number(&line, 16);
    mapping->len = take_number(&line, 16) - mapping->addr;
    if (strlen(line) < 4 || line[2] != 'x')
        return false;
    mapping->prot =
        PROT_EXEC | (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0);
    mapping->flags = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    line += 4;
    mapping->pgoff = take_number(&line, 16);
    mapping->maj = (uint32_t)take_number(&line, 16);
    mapping->min = (uint32_t)take_number(&line, 16);
    mapping->ino = take_number(&line, 10);
    line += strspn(line, " ");
    mapping->filename = *line ? line : "//anon";
    return true;
}

int pfl_procfs_mappings(pid_t pid, pfl_record_handler *handle, void *context)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    struct pfl_buffer maps = {0};
    int result = pfl_file_read(path, &maps);

    struct perflet_record record = {.type = PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_USER};
    record.pid = record.tid = record.mmap.pid = record.mmap.tid = (uint32_t)pid;
    char *rest = (char *)maps.bytes;
    for (char *line; result >= 0 && (line = strsep(&rest, "\n"));)
        if (parse_mapping(line, &record.mmap))
            result = handle(context, &record);
    pfl_buffer_free(&maps);
    return result < 0 ? result : 0;
}
