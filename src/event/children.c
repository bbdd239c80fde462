#include "event/children.h"

#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

struct parentage {
    char state; /* 0 if the process is gone */
    pid_t parent;
};

/* The file starts with "PID (NAME) STATE PARENT", and the name may hold anything. */
static struct parentage read_parentage(pid_t pid)
{
    char path[32];
    char line[128];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    const char *name_end =
        pfl_file_read_line(path, line, sizeof line) < 0 ? NULL : strrchr(line, ')');
    if (!name_end || strlen(name_end) < 5)
        return (struct parentage){0};
    return (struct parentage){name_end[2], (pid_t)strtol(name_end + 3, NULL, 10)};
}

static int add_children_of_thread(pid_t pid, pid_t tid, pfl_ids *children)
{
    char path[64];
    struct pfl_buffer list = {0};
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, tid);
    int result = pfl_file_read(path, &list);
    char *at = (char *)list.bytes;
    for (pid_t child; result == 0 && (child = (pid_t)strtol(at, &at, 10));)
        result = pfl_vector_push(children, child) ? 0 : -ENOMEM;
    pfl_buffer_free(&list);
    return result;
}

/* A kernel without CONFIG_PROC_CHILDREN has no such lists, so there every process is looked at. */
int pfl_children_list(pid_t pid, pfl_ids *children)
{
    bool has_lists = access("/proc/thread-self/children", R_OK) == 0;
    pfl_ids ids = {0};
    int result = pfl_system_threads(has_lists ? pid : 0, &ids);
    for (size_t i = 0; result != -ENOMEM && i < ids.count; i++) {
        if (has_lists)
            result = add_children_of_thread(pid, ids.items[i], children);
        else if (read_parentage(ids.items[i]).parent == pid)
            result = pfl_vector_push(children, ids.items[i]) ? 0 : -ENOMEM;
    }
    pfl_vector_free(&ids);
    return result == -ENOMEM ? result : 0;
}

bool pfl_children_have_grown(pid_t pid, const pfl_ids *known)
{
    pfl_ids now = {0};
    bool have_grown = pfl_children_list(pid, &now) < 0;
    pfl_vector_each (child, &now) {
        bool is_known = false;
        pfl_vector_each (old, known)
            is_known |= *old == *child;
        have_grown |= !is_known;
    }
    pfl_vector_free(&now);
    return have_grown;
}

bool pfl_children_is_running(pid_t child)
{
    char state = read_parentage(child).state;
    return state && state != 'Z';
}
