#include "tracker/snapshot.h"

#include <errno.h>
#include <sys/mman.h>

static struct perflet_record mapping_record(uint32_t pid, const struct pfl_mapping *mapping)
{
    const struct pfl_binary *binary = mapping->binary;
    struct perflet_record record = {
        .type = PERF_RECORD_MMAP2,
        .misc =
            PERF_RECORD_MISC_USER | (binary->identity.build_id_size ? PFL_MISC_MMAP_BUILD_ID : 0),
        .pid = pid,
        .tid = pid,
    };
    record.mmap = (struct perflet_mmap){
        .pid = pid,
        .tid = pid,
        .addr = mapping->start,
        .len = mapping->end - mapping->start,
        .pgoff = mapping->start - mapping->bias,
        .ino = binary->identity.inode,
        .ino_generation = binary->identity.generation,
        .build_id = pfl_identity_build_id(&binary->identity),
        .prot = PROT_READ | PROT_EXEC,
        .flags = MAP_PRIVATE,
        .filename = strcmp(binary->path, PFL_ANONYMOUS_PATH) == 0 ? "//anon" : binary->path,
    };
    return record;
}

/* The time of birth tells its command line and its generated code from those of others. */
static int describe_process(uint32_t pid, const struct pfl_space *space, pfl_record_handler *handle,
                            void *context)
{
    struct perflet_record record = {.type = PERF_RECORD_FORK, .pid = pid, .tid = pid};
    record.task = (struct perflet_task){.pid = pid, .tid = pid, .time = space->born};
    int result = space->born ? handle(context, &record) : 0;
    for (const struct pfl_mapping *mapping = NULL;
         result == 0 && (mapping = pfl_space_previous(space, mapping));) {
        record = mapping_record(pid, mapping);
        result = handle(context, &record);
    }
    return result;
}

int pfl_tracker_snapshot(const struct pfl_tracker *tracker, pfl_record_handler *handle,
                         void *context)
{
    struct pfl_map described = {0}; /* a set of pids */
    int result = 0;
    const struct pfl_thread *thread;
    for (size_t at = 0; result == 0 && (thread = pfl_tracker_next(tracker, &at));) {
        if (thread->exit_number || !thread->pid || thread->pid == UINT32_MAX)
            continue;
        if (!pfl_map_get(&described, thread->pid))
            result = pfl_map_set(&described, thread->pid, 1)
                         ? describe_process(thread->pid, thread->space, handle, context)
                         : -ENOMEM;
        struct perflet_record record = {
            .type = PERF_RECORD_COMM, .pid = thread->pid, .tid = thread->tid};
        record.comm = (struct perflet_comm){thread->pid, thread->tid, thread->comm};
        if (result == 0)
            result = handle(context, &record);
    }
    pfl_map_free(&described);
    return result;
}
