#include "recorder/proc_scan.h"

#include "base/clock.h"
#include "base/error.h"

#include <unistd.h>

struct mending {
    struct pfl_existing *existing;
    const struct pfl_space *space;
    int count, failure;
};

static int pass_on(void *context, const struct perflet_record *given)
{
    struct mending *mending = context;
    struct perflet_record record = *given;
    if (mending->space) {
        const pfl_mappings *known = &mending->space->mappings;
        size_t below = pfl_vector_count_up_to(known, record.mmap.addr + record.mmap.len - 1);
        if (below && known->items[below - 1].end > record.mmap.addr)
            return 0;
    }
    record.time = mending->existing->time;
    mending->count++;
    return mending->failure = mending->existing->handle(mending->existing->context, &record);
}

int pfl_existing_begin(struct pfl_existing *existing, const struct perflet_target *target,
                       struct perflet_error *error)
{
    int result = 0;
    if (target->kind == PERFLET_TARGET_CPUS || target->kind == PERFLET_TARGET_CGROUP) {
        result = pfl_system_threads(0, &existing->processes);
        pfl_vector_each (pid, &existing->processes)
            if (!pfl_map_set(&existing->unread, (uint64_t)*pid, 1))
                result = -ENOMEM;
    } else if (target->kind != PERFLET_TARGET_COMMAND) {
        pid_t pid = target->pid ? pfl_procfs_process_of(target->pid) : getpid();
        result = pid < 0
                     ? pid
                     : pfl_procfs_process(pid, pass_on, &(struct mending){.existing = existing});
    }
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot read from /proc what the target has mapped");
    return result;
}

void pfl_existing_free(struct pfl_existing *existing)
{
    pfl_vector_free(&existing->processes);
    pfl_map_free(&existing->unread);
}

/* Processes end, and some cannot be read; their addresses will show as unknown. */
static int read_process(struct pfl_existing *existing, uint32_t pid)
{
    struct mending mending = {.existing = existing};
    if (pfl_map_get(&existing->unread, pid)) {
        pfl_map_remove(&existing->unread, pid);
        pfl_procfs_process((pid_t)pid, pass_on, &mending);
    }
    return mending.failure;
}

int pfl_existing_prepare(struct pfl_existing *existing, const struct perflet_record *record)
{
    existing->time = record->time;
    if (!existing->unread.count)
        return 0;
    if (record->type == PERF_RECORD_FORK && record->task.pid != record->task.ppid)
        pfl_map_remove(&existing->unread, record->task.pid);
    return read_process(existing, record->pid);
}

int pfl_existing_continue(struct pfl_existing *existing)
{
    int result = 0;
    uint64_t end = existing->unread.count ? pfl_now() + PFL_MILLISECOND : 0;
    while (result == 0 && existing->unread.count && existing->processes.count && pfl_now() < end)
        result = read_process(existing,
                              (uint32_t)existing->processes.items[--existing->processes.count]);
    return result;
}

int pfl_existing_mend(struct pfl_existing *existing, const struct perflet_record *sample,
                      struct pfl_space *space)
{
    struct mending mending = {.existing = existing, .space = space};
    if (space->in_exec || (space->last_check && sample->time < space->last_check + PFL_SECOND))
        return 0;
    space->last_check = sample->time;
    pfl_procfs_mappings((pid_t)sample->pid, pass_on, &mending);
    return mending.failure < 0 ? mending.failure : mending.count;
}
