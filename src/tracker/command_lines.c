#include "tracker/command_lines.h"

#include "base/file.h"

#include <errno.h>
#include <stdio.h>

enum {
    LONGEST_LINE = 16 << 10,
};

const char *pfl_command_lines_find(const struct pfl_command_lines *lines, uint32_t pid,
                                   uint64_t born)
{
    uint64_t key[] = {pid, born};
    int number = pfl_pool_find(&lines->processes, key, sizeof key);
    return number < 0 ? NULL : lines->by_process.items[number];
}

int pfl_command_lines_add(struct pfl_command_lines *lines, uint32_t pid, uint64_t born,
                          const char *text)
{
    uint64_t key[] = {pid, born};
    text = pfl_pool_string(&lines->texts, text);
    if (!text || !pfl_vector_reserve(&lines->by_process, lines->by_process.count + 1))
        return -ENOMEM;
    int number = pfl_pool_add(&lines->processes, key, sizeof key);
    if (number < 0)
        return number;
    lines->by_process.items[number] = text;
    lines->by_process.count = lines->processes.entries.count;
    return 0;
}

int pfl_command_lines_read(struct pfl_command_lines *lines, uint32_t pid, uint64_t born,
                           uint32_t tid, const char *comm)
{
    char path[64];
    char name[64];
    struct pfl_buffer words = {0};
    snprintf(path, sizeof path, "/proc/%u/task/%u/cmdline", pid, tid);
    size_t size = pfl_file_read(path, &words) == 0 ? PFL_MIN(words.size, LONGEST_LINE) : 0;
    while (size && (words.bytes[size - 1] == '\0' || words.bytes[size - 1] == ' '))
        size--;

    int result = 0;
    snprintf(path, sizeof path, "/proc/%u/task/%u/comm", pid, tid);
    if (size && pfl_file_read_line(path, name, sizeof name) == 0 && strcmp(name, comm) == 0) {
        for (uint8_t *gap = words.bytes;
             (gap = memchr(gap, 0, size - (size_t)(gap - words.bytes)));)
            *gap = ' ';
        words.bytes[size] = '\0';
        result = pfl_command_lines_add(lines, pid, born, (char *)words.bytes);
    }
    pfl_buffer_free(&words);
    return result;
}

void pfl_command_lines_save(const struct pfl_command_lines *lines, struct pfl_buffer *out)
{
    for (size_t i = 0; i < lines->by_process.count; i++) {
        const uint64_t *key = lines->processes.entries.items[i].bytes;
        pfl_buffer_uleb(out, key[0]);
        pfl_buffer_uleb(out, key[1]);
        pfl_buffer_string(out, lines->by_process.items[i]);
    }
}

int pfl_command_lines_restore(struct pfl_command_lines *lines, struct pfl_cursor saved)
{
    int result = 0;
    while (result == 0 && pfl_cursor_left(&saved)) {
        uint32_t pid = (uint32_t)pfl_cursor_uleb(&saved);
        uint64_t born = pfl_cursor_uleb(&saved);
        const char *text = pfl_cursor_string(&saved);
        result = saved.failed ? -EBADMSG : pfl_command_lines_add(lines, pid, born, text);
    }
    return result;
}

void pfl_command_lines_free(struct pfl_command_lines *lines)
{
    pfl_pool_free(&lines->processes);
    pfl_pool_free(&lines->texts);
    pfl_vector_free(&lines->by_process);
}
