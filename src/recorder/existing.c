#include "recorder/existing.h"

#include "base/error.h"
#include "event/system.h"
#include "process/procfs.h"

#include <unistd.h>

/* Processes end, and some cannot be read; their addresses will show as unknown. */
static int add_all(struct pfl_pipeline *pipeline)
{
    pfl_ids processes = {0};
    int result = pfl_system_threads(0, &processes);
    pfl_vector_each (pid, &processes)
        if (result == 0 && pfl_procfs_process(*pid, pfl_pipeline_add, pipeline) == -ENOMEM)
            result = -ENOMEM;
    pfl_vector_free(&processes);
    return result;
}

int pfl_existing_add(struct pfl_pipeline *pipeline, const struct perflet_target *target,
                     struct perflet_error *error)
{
    int result = 0;
    if (target->kind == PERFLET_TARGET_CPUS || target->kind == PERFLET_TARGET_CGROUP) {
        result = add_all(pipeline);
    } else if (target->kind != PERFLET_TARGET_COMMAND) {
        pid_t pid = target->pid ? pfl_procfs_process_of(target->pid) : getpid();
        result = pid < 0 ? pid : pfl_procfs_process(pid, pfl_pipeline_add, pipeline);
    }
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot read from /proc what the target has mapped");
    return result;
}
