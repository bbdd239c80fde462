#include "tracker/proc_scan.h"

#include "base/clock.h"
#include "base/error.h"

#include <unistd.h>

struct scan_pass {
    struct pfl_proc_scan *scan;
    const struct pfl_space *space;
    int count, failure;
};

static int pass_on(void *context, const struct perflet_record *given)
{
    struct scan_pass *pass = context;
    struct perflet_record record = *given;
    const struct pfl_mapping *below =
        pass->space ? pfl_space_below(pass->space, record.mmap.addr + record.mmap.len - 1) : NULL;
    if (below && below->end > record.mmap.addr)
        return 0;
    record.time = pass->scan->time;
    pass->count++;
    return pass->failure = pass->scan->handle(pass->scan->context, &record);
}

int pfl_proc_scan_begin(struct pfl_proc_scan *scan, const struct perflet_target *target,
                        struct perflet_error *error)
{
    int result = 0;
    if (target->kind == PERFLET_TARGET_CPUS || target->kind == PERFLET_TARGET_CGROUP) {
        result = pfl_system_threads(0, &scan->processes);
        pfl_vector_each (pid, &scan->processes)
            if (!pfl_map_set(&scan->unread, (uint64_t)*pid, 1))
                result = -ENOMEM;
    } else if (target->kind != PERFLET_TARGET_COMMAND) {
        pid_t pid = target->pid ? pfl_procfs_process_of(target->pid) : getpid();
        result =
            pid < 0 ? pid : pfl_procfs_process(pid, pass_on, &(struct scan_pass){.scan = scan});
    }
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot read from /proc what the target has mapped");
    return result;
}

void pfl_proc_scan_free(struct pfl_proc_scan *scan)
{
    pfl_vector_free(&scan->processes);
    pfl_map_free(&scan->unread);
}

/* Processes end, and some cannot be read; their addresses will show as unknown. */
static int read_process(struct pfl_proc_scan *scan, uint32_t pid)
{
    struct scan_pass pass = {.scan = scan};
    if (pfl_map_get(&scan->unread, pid)) {
        pfl_map_remove(&scan->unread, pid);
        pfl_procfs_process((pid_t)pid, pass_on, &pass);
    }
    return pass.failure;
}

int pfl_proc_scan_prepare(struct pfl_proc_scan *scan, const struct perflet_record *record)
{
    scan->time = record->time;
    if (!scan->unread.count)
        return 0;
    if (record->type == PERF_RECORD_FORK && record->task.pid != record->task.ppid)
        pfl_map_remove(&scan->unread, record->task.pid);
    return read_process(scan, record->pid);
}

int pfl_proc_scan_continue(struct pfl_proc_scan *scan)
{
    int result = 0;
    uint64_t end = scan->unread.count ? pfl_now() + PFL_MILLISECOND : 0;
    while (result == 0 && scan->unread.count && scan->processes.count && pfl_now() < end)
        result = read_process(scan, (uint32_t)scan->processes.items[--scan->processes.count]);
    return result;
}

int pfl_proc_scan_fill_gaps(struct pfl_proc_scan *scan, const struct perflet_record *sample,
                            struct pfl_space *space)
{
    struct scan_pass pass = {.scan = scan, .space = space};
    if (space->in_exec || (space->last_check && sample->time < space->last_check + PFL_SECOND))
        return 0;
    space->last_check = sample->time;
    pfl_procfs_mappings((pid_t)sample->pid, pass_on, &pass);
    return pass.failure < 0 ? pass.failure : pass.count;
}
