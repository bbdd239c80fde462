#include "sink/process_labels.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/label_set.h"
#include "binary/build_id_text.h"

#include <errno.h>
#include <stdio.h>

#define FRESH_FOR (5 * PFL_SECOND) /* a process can be moved to another cgroup */
#define KEPT_AFTER_EXIT PFL_SECOND
#define KEPT_UNUSED (600 * PFL_SECOND) /* its exit may have been lost */

enum {
    CONTAINER_DIGITS = 64,
};

/* Times are those of records. */
struct labelled_process {
    uint32_t pid;
    bool has_exited;
    uint64_t last_use, read_at;
    uint64_t born, program;      /* as in its space */
    struct pfl_buffer of_cgroup; /* these two lack the empty key */
    struct pfl_buffer of_executable;
};

static void forget(struct labelled_process *process)
{
    pfl_buffer_free(&process->of_cgroup);
    pfl_buffer_free(&process->of_executable);
    free(process);
}

void pfl_process_labels_free(struct pfl_process_labels *labels)
{
    size_t at = 0;
    for (struct labelled_process *each; (each = pfl_map_next_pointer(&labels->processes, &at));)
        forget(each);
    pfl_map_free(&labels->processes);
    pfl_buffer_free(&labels->set);
}

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) > strlen(ending) && !strcmp(text + strlen(text) - strlen(ending), ending);
}

/* Runtimes name a cgroup ID, docker-ID.scope, cri-containerd-ID.scope and the like. */
static char *find_container(char *name)
{
    for (size_t length; *name; name += length ? length : 1)
        if ((length = strspn(name, "0123456789abcdef")) == CONTAINER_DIGITS)
            return name;
    return NULL;
}

void pfl_cgroup_put_labels(char *text, struct pfl_buffer *set)
{
    const char *unit = "";
    char container[CONTAINER_DIGITS + 1] = "";
    for (char *line; (line = strsep(&text, "\n"));) {
        bool is_systemds = strncmp(line, "0::", 3) == 0 || strstr(line, ":name=systemd:");
        for (char *name; (name = strsep(&line, "/"));) {
            const char *id = find_container(name);
            if (id)
                memcpy(container, id, CONTAINER_DIGITS);
            else if (is_systemds && (ends_with(name, ".service") || ends_with(name, ".scope")))
                unit = name;
        }
    }
    pfl_label_set_put(set, "unit", unit);
    pfl_label_set_put(set, "container", container);
}

/* One that cannot be read keeps what it had, which at first is its parent's. */
static void read_cgroup(struct labelled_process *process, uint64_t time)
{
    if (process->has_exited || (process->read_at && time < process->read_at + FRESH_FOR))
        return;
    char path[48];
    struct pfl_buffer text = {0};
    snprintf(path, sizeof path, "/proc/%u/cgroup", process->pid);
    if (pfl_file_read(path, &text) == 0) {
        process->of_cgroup.size = 0;
        pfl_cgroup_put_labels((char *)text.bytes, &process->of_cgroup);
    }
    process->read_at = time;
    pfl_buffer_free(&text);
}

static void name_executable(struct labelled_process *process, const struct pfl_space *space)
{
    const struct pfl_mapping *mapping = NULL;
    while ((mapping = pfl_space_previous(space, mapping)) &&
           mapping->binary->number != space->program)
        ;
    process->program = space->program;
    process->of_executable.size = 0;
    if (!mapping || !space->program)
        return;
    pfl_label_set_put(&process->of_executable, "exe", mapping->binary->path);
    pfl_label_set_put(&process->of_executable, "build_id",
                      pfl_identity_hex(&mapping->binary->identity).text);
}

/* NULL without memory. */
static struct labelled_process *find(struct pfl_process_labels *labels, uint32_t pid, uint64_t time)
{
    struct labelled_process *process = pfl_map_get_pointer(&labels->processes, pid);
    if (!process) {
        process = calloc(1, sizeof *process);
        if (!process || !pfl_map_set_pointer(&labels->processes, pid, process)) {
            free(process);
            return NULL;
        }
        process->pid = pid;
    }
    process->last_use = time;
    return process;
}

static void sweep(struct pfl_process_labels *labels, uint64_t time)
{
    if (time < labels->swept_at + FRESH_FOR)
        return;
    labels->swept_at = time;
    PFL_VECTOR(struct labelled_process *) old = {0};
    size_t at = 0;
    for (struct labelled_process *each; (each = pfl_map_next_pointer(&labels->processes, &at));)
        if (time > each->last_use + (each->has_exited ? KEPT_AFTER_EXIT : KEPT_UNUSED))
            (void)pfl_vector_push(&old, each);
    pfl_vector_each (process, &old) {
        pfl_map_remove(&labels->processes, (*process)->pid);
        forget(*process);
    }
    pfl_vector_free(&old);
}

int pfl_process_labels_follow(struct pfl_process_labels *labels,
                              const struct perflet_record *record)
{
    const struct perflet_task *task = &record->task;
    if ((record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT) ||
        task->pid != task->tid)
        return 0;
    sweep(labels, record->time);
    struct labelled_process *process = find(labels, task->pid, record->time);
    if (!process)
        return -ENOMEM;
    process->has_exited = record->type == PERF_RECORD_EXIT;
    if (process->has_exited || task->ppid == task->pid)
        return 0;

    struct labelled_process *parent = find(labels, task->ppid, record->time);
    if (!parent)
        return -ENOMEM;
    read_cgroup(parent, record->time);
    process->read_at = process->of_cgroup.size = 0;
    pfl_buffer_put(&process->of_cgroup, parent->of_cgroup.bytes, parent->of_cgroup.size);
    return process->of_cgroup.failed ? -ENOMEM : 0;
}

const char *pfl_process_labels_of(struct pfl_process_labels *labels,
                                  const struct pfl_sample *sample)
{
    const struct pfl_space *space = sample->space;
    if (!sample->record->pid || !space)
        return "";
    struct labelled_process *process = find(labels, sample->record->pid, sample->record->time);
    if (!process)
        return NULL;

    /* Those who start a service or a container move the process between its fork and its exec. */
    if (process->born != space->born || process->program != space->program) {
        process->born = space->born;
        process->read_at = 0;
        name_executable(process, space);
    }
    read_cgroup(process, sample->record->time);

    struct pfl_buffer *set = &labels->set;
    set->size = 0;
    pfl_buffer_put(set, process->of_executable.bytes, process->of_executable.size);
    pfl_buffer_put(set, process->of_cgroup.bytes, process->of_cgroup.size);
    pfl_buffer_put(set, NULL, 1);
    return set->failed || process->of_executable.failed || process->of_cgroup.failed
               ? NULL
               : (const char *)set->bytes;
}
