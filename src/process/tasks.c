#include "process/tasks.h"

#include "base/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

enum {
    /* perf makes up such a record for a process that was running, and has since called exec. */
    MISC_FORK_OF_THE_PAST = 1 << 13,
};

static void free_thread(struct pfl_thread *thread)
{
    if (thread)
        pfl_space_release(thread->space);
    free(thread);
}

void pfl_tasks_free(struct pfl_tasks *tasks)
{
    for (size_t i = 0; i < tasks->threads.capacity; i++)
        free_thread((struct pfl_thread *)(uintptr_t)tasks->threads.slots[i].value);
    pfl_map_free(&tasks->threads);
}

static struct pfl_space *create_space(struct pfl_tasks *tasks, const struct pfl_space *original)
{
    struct pfl_space *space = pfl_space_create(original);
    if (space)
        space->version = ++tasks->versions;
    return space;
}

/* A thread shares the space of a parent in its own process, and copies that of any other. */
static struct pfl_thread *create_thread(struct pfl_tasks *tasks, uint32_t pid, uint32_t tid,
                                        const struct pfl_thread *parent)
{
    struct pfl_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    thread->pid = pid;
    thread->tid = tid;
    if (parent)
        memcpy(thread->comm, parent->comm, sizeof thread->comm);
    else
        snprintf(thread->comm, sizeof thread->comm, tid ? ":%d" : "swapper", (int)tid);

    if (parent && parent->pid == pid) {
        thread->space = parent->space;
        thread->space->users++;
    } else {
        thread->space = create_space(tasks, parent ? parent->space : NULL);
    }

    struct pfl_thread *earlier = pfl_map_get_pointer(&tasks->threads, tid);
    if (!thread->space || !pfl_map_set_pointer(&tasks->threads, tid, thread)) {
        free_thread(thread);
        return NULL;
    }
    free_thread(earlier);
    return thread;
}

struct pfl_thread *pfl_tasks_find(const struct pfl_tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct pfl_thread *thread = pfl_map_get_pointer(&tasks->threads, tid);
    return thread && thread->pid == pid ? thread : NULL;
}

struct pfl_thread *pfl_tasks_thread(struct pfl_tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct pfl_thread *thread = pfl_tasks_find(tasks, pid, tid);
    if (thread)
        return thread;
    struct pfl_thread *leader = pfl_tasks_find(tasks, pid, pid);
    if (!leader)
        leader = create_thread(tasks, pid, pid, NULL);
    return !leader || tid == pid ? leader : create_thread(tasks, pid, tid, leader);
}

int pfl_tasks_advance(struct pfl_tasks *tasks, const struct pfl_thread *thread, uint64_t time)
{
    int changes = thread->space->jit ? pfl_space_advance(thread->space, time) : 0;
    if (changes > 0)
        thread->space->version = ++tasks->versions;
    return PFL_MIN(changes, 0);
}

/* The binary for the anonymous code of a thread's process. NULL without memory. */
static struct pfl_binary *jit_of(struct pfl_tasks *tasks, const struct pfl_thread *thread)
{
    struct pfl_identity identity = {.inode = thread->pid, .generation = thread->space->born};
    if (!thread->space->jit)
        thread->space->jit = pfl_binaries_get(tasks->binaries, PFL_ANONYMOUS_PATH, &identity);
    return thread->space->jit;
}

static int apply_mmap(struct pfl_tasks *tasks, const struct perflet_mmap *mapping)
{
    if (!mapping->pid)
        return 0; /* it stands for every process outside the recorder's pid namespace */
    struct pfl_thread *thread = pfl_tasks_thread(tasks, mapping->pid, mapping->tid);
    struct pfl_binary *binary = pfl_binaries_get_mapped(tasks->binaries, mapping);
    if (!thread || !binary)
        return -ENOMEM;

    /* A process maps its jitdump only to show where it is. */
    bool is_dump = fnmatch("jit-*.dump", pfl_text_base_name(binary->path), 0) == 0;
    if (is_dump || strcmp(binary->path, PFL_ANONYMOUS_PATH) == 0) {
        if (!jit_of(tasks, thread))
            return -ENOMEM;
        if (is_dump)
            thread->space->jit->jit->dump_path = binary->path;
        binary = thread->space->jit;
    }
    thread->space->version = ++tasks->versions;
    return is_dump ? 0 : pfl_space_map(thread->space, mapping, binary);
}

static int apply_comm(struct pfl_tasks *tasks, const struct perflet_record *record)
{
    const struct perflet_comm *comm = &record->comm;
    bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    struct pfl_thread *thread = is_exec ? create_thread(tasks, comm->pid, comm->tid, NULL)
                                        : pfl_tasks_thread(tasks, comm->pid, comm->tid);
    if (!thread)
        return -ENOMEM;
    memset(thread->comm, 0, sizeof thread->comm);
    memcpy(thread->comm, comm->comm, strnlen(comm->comm, sizeof thread->comm - 1));
    if (is_exec) {
        thread->space->in_exec = true;
        thread->space->born = record->time;
    }
    return 0;
}

/* From a fork on, parent and child may put different code at one address. */
static int inherit_jit(struct pfl_tasks *tasks, struct pfl_thread *child,
                       struct pfl_binary *parents)
{
    struct pfl_binary *own = jit_of(tasks, child);
    if (!own)
        return -ENOMEM;
    if (own->jit->born > parents->jit->born) /* so that no file can make a circle */
        own->jit->parent = parents->jit;
    pfl_vector_each (mapping, &child->space->mappings)
        if (mapping->binary == parents)
            mapping->binary = own;
    return 0;
}

static int apply_fork(struct pfl_tasks *tasks, const struct perflet_record *record)
{
    const struct perflet_task *task = &record->task;
    const struct pfl_thread *parent = pfl_tasks_find(tasks, task->ppid, task->ptid);
    if (!parent)
        parent = pfl_tasks_find(tasks, task->ppid, task->ppid);
    bool is_process = task->pid != task->ppid;
    if (is_process && (record->misc & MISC_FORK_OF_THE_PAST))
        parent = NULL;
    struct pfl_binary *jit = parent && is_process ? parent->space->jit : NULL;

    struct pfl_thread *child = create_thread(tasks, task->pid, task->tid, parent);
    if (child && is_process)
        child->space->born = record->time;
    return !child ? -ENOMEM : jit && child->pid ? inherit_jit(tasks, child, jit) : 0;
}

static void apply_exit(struct pfl_tasks *tasks, const struct perflet_task *task)
{
    struct pfl_thread *thread = pfl_tasks_find(tasks, task->pid, task->tid);
    if (!thread || thread->exit_number)
        return;
    thread->exit_number = ++tasks->exits;

    /* The oldest goes, unless its tid has a new thread by now. */
    uint32_t *slot = &tasks->exited[tasks->exits % PFL_EXITED_KEPT];
    struct pfl_thread *oldest = pfl_map_get_pointer(&tasks->threads, *slot);
    if (oldest && oldest->exit_number && oldest->exit_number + PFL_EXITED_KEPT == tasks->exits) {
        pfl_map_remove(&tasks->threads, *slot);
        free_thread(oldest);
    }
    *slot = task->tid;
}

int pfl_tasks_apply(struct pfl_tasks *tasks, const struct perflet_record *record)
{
    bool is_user_code = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
                        !(record->misc & PERF_RECORD_MISC_MMAP_DATA);

    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return is_user_code ? apply_mmap(tasks, &record->mmap) : 0;
    case PERF_RECORD_COMM:
        return apply_comm(tasks, record);
    case PERF_RECORD_FORK:
        return apply_fork(tasks, record);
    case PERF_RECORD_EXIT:
        apply_exit(tasks, &record->task);
        return 0;
    default:
        return 0;
    }
}
