#include "tracker/command_lines.h"

#include "base/file.h"

#include <errno.h>
#include <stdio.h>

enum {
    LONGEST_LINE = 16 << 10,
};

struct held_line {
    size_t holders; /* atomic */
    char text[];
};

static struct held_line *holder_of(const char *line)
{
    return (struct held_line *)((uintptr_t)line - offsetof(struct held_line, text));
}

/* With spaces for its zero bytes, and one holder. NULL without memory. */
static const char *create_line(const char *words, size_t size)
{
    struct held_line *line = malloc(sizeof *line + size + 1);
    if (!line)
        return NULL;
    line->holders = 1;
    for (size_t i = 0; i < size; i++)
        line->text[i] = (char)(words[i] ? words[i] : ' ');
    line->text[size] = '\0';
    return line->text;
}

const char *pfl_command_line_hold(const char *line)
{
    if (line)
        __atomic_add_fetch(&holder_of(line)->holders, 1, __ATOMIC_RELAXED);
    return line;
}

void pfl_command_line_release(const char *line)
{
    if (line && __atomic_sub_fetch(&holder_of(line)->holders, 1, __ATOMIC_ACQ_REL) == 0)
        free(holder_of(line));
}

int pfl_command_line_read(uint32_t pid, uint32_t tid, const char *comm, const char **line)
{
    char path[64];
    char name[64];
    struct pfl_buffer words = {0};
    snprintf(path, sizeof path, "/proc/%u/task/%u/cmdline", pid, tid);
    size_t size = pfl_file_read(path, &words) == 0 ? PFL_MIN(words.size, LONGEST_LINE) : 0;
    while (size && (words.bytes[size - 1] == '\0' || words.bytes[size - 1] == ' '))
        size--;

    snprintf(path, sizeof path, "/proc/%u/task/%u/comm", pid, tid);
    bool is_known =
        size && pfl_file_read_line(path, name, sizeof name) == 0 && strcmp(name, comm) == 0;
    *line = is_known ? create_line((const char *)words.bytes, size) : NULL;
    pfl_buffer_free(&words);
    return is_known && !*line ? -ENOMEM : 0;
}

const char *pfl_command_lines_find(const struct pfl_command_lines *lines, uint32_t pid,
                                   uint64_t born)
{
    uint64_t key[] = {pid, born};
    int number = pfl_pool_find(&lines->processes, key, sizeof key);
    return number < 0 ? NULL : lines->by_process.items[number];
}

int pfl_command_lines_add(struct pfl_command_lines *lines, uint32_t pid, uint64_t born,
                          const char *line)
{
    uint64_t key[] = {pid, born};
    if (!pfl_vector_reserve(&lines->by_process, lines->by_process.count + 1))
        return -ENOMEM;
    int number = pfl_pool_add(&lines->processes, key, sizeof key);
    if (number >= 0 && (size_t)number == lines->by_process.count)
        lines->by_process.items[lines->by_process.count++] = pfl_command_line_hold(line);
    return PFL_MIN(number, 0);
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
        if (saved.failed)
            return -EBADMSG;
        const char *line = create_line(text, strlen(text));
        result = line ? pfl_command_lines_add(lines, pid, born, line) : -ENOMEM;
        pfl_command_line_release(line);
    }
    return result;
}

void pfl_command_lines_free(struct pfl_command_lines *lines)
{
    pfl_pool_free(&lines->processes);
    pfl_vector_each (line, &lines->by_process)
        pfl_command_line_release(*line);
    pfl_vector_free(&lines->by_process);
}
