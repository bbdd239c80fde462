#include "tracker/proc_scan.h"

#include "base/clock.h"
#include "base/error.h"

struct scan_pass {
    struct pfl_proc_scan *scan;
    int failure;
};

static int pass_on(void *context, const struct perflet_record *given)
{
    struct scan_pass *pass = context;
    struct perflet_record record = *given;
    record.time = pass->scan->time;
    return pass->failure = pass->scan->handle(pass->scan->context, &record);
}

static int describe(struct scan_pass *pass, pid_t pid)
{
    int result = pfl_procfs_process(pid, pass_on, pass);
    return result == 0 && pass->scan->reads_data ? pfl_procfs_data_mappings(pid, pass_on, pass)
                                                 : result;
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
        describe(&pass, (pid_t)pid);
    }
    return pass.failure;
}

/* A lone process must be readable. Of several, some may have ended. */
static int list_attached(struct pfl_proc_scan *scan, const struct perflet_sampler *sampler)
{
    pid_t id = pfl_sampler_process(sampler, 0);
    if (id && !pfl_sampler_process(sampler, 1)) {
        pid_t pid = pfl_procfs_process_of(id);
        return pid < 0 ? pid : describe(&(struct scan_pass){.scan = scan}, pid);
    }
    for (size_t i = 0; (id = pfl_sampler_process(sampler, i)); i++) {
        pid_t pid = pfl_procfs_process_of(id);
        if (pid > 0 && !pfl_vector_push(&scan->processes, pid))
            return -ENOMEM;
    }
    return 0;
}

int pfl_proc_scan_begin(struct pfl_proc_scan *scan, enum perflet_target_kind kind,
                        const struct perflet_sampler *sampler, bool at_once,
                        struct perflet_error *error)
{
    bool is_system = kind == PERFLET_TARGET_CPUS || kind == PERFLET_TARGET_CGROUP;
    int result = is_system ? pfl_system_threads(0, &scan->processes) : list_attached(scan, sampler);
    pfl_vector_each (pid, &scan->processes)
        if (!pfl_map_set(&scan->unread, (uint64_t)*pid, 1))
            result = -ENOMEM;
    for (size_t i = 0; result == 0 && at_once && !is_system && i < scan->processes.count; i++)
        result = read_process(scan, (uint32_t)scan->processes.items[i]);
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot read from /proc what the target has mapped");
    return result;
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
