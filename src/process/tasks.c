#include "process/tasks.h"

#include <errno.h>
#include <stdio.h>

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

static struct pfl_thread *find_thread(const struct pfl_tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct pfl_thread *thread = pfl_map_get_pointer(&tasks->threads, tid);
    return thread && thread->pid == pid ? thread : NULL;
}

struct pfl_thread *pfl_tasks_thread(struct pfl_tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct pfl_thread *thread = find_thread(tasks, pid, tid);
    if (thread)
        return thread;
    struct pfl_thread *leader = find_thread(tasks, pid, pid);
    if (!leader)
        leader = create_thread(tasks, pid, pid, NULL);
    return !leader || tid == pid ? leader : create_thread(tasks, pid, tid, leader);
}

static int apply_mmap(struct pfl_tasks *tasks, const struct perflet_mmap *mapping)
{
    struct pfl_thread *thread = pfl_tasks_thread(tasks, mapping->pid, mapping->tid);
    struct pfl_binary *binary = pfl_binaries_get_mapped(tasks->binaries, mapping);
    if (!thread || !binary)
        return -ENOMEM;
    thread->space->version = ++tasks->versions;
    return pfl_space_map(thread->space, mapping, binary);
}

static int apply_comm(struct pfl_tasks *tasks, const struct perflet_comm *comm, bool is_exec)
{
    struct pfl_thread *thread = is_exec ? create_thread(tasks, comm->pid, comm->tid, NULL)
                                        : pfl_tasks_thread(tasks, comm->pid, comm->tid);
    if (!thread)
        return -ENOMEM;
    memset(thread->comm, 0, sizeof thread->comm);
    memcpy(thread->comm, comm->comm, strnlen(comm->comm, sizeof thread->comm - 1));
    thread->space->in_exec |= is_exec;
    return 0;
}

static int apply_fork(struct pfl_tasks *tasks, const struct perflet_task *task)
{
    const struct pfl_thread *parent = find_thread(tasks, task->ppid, task->ptid);
    if (!parent)
        parent = find_thread(tasks, task->ppid, task->ppid);
    return create_thread(tasks, task->pid, task->tid, parent) ? 0 : -ENOMEM;
}

static void apply_exit(struct pfl_tasks *tasks, const struct perflet_task *task)
{
    struct pfl_thread *thread = find_thread(tasks, task->pid, task->tid);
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
        return apply_comm(tasks, &record->comm, record->misc & PERF_RECORD_MISC_COMM_EXEC);
    case PERF_RECORD_FORK:
        return apply_fork(tasks, &record->task);
    case PERF_RECORD_EXIT:
        apply_exit(tasks, &record->task);
        return 0;
    default:
        return 0;
    }
}
