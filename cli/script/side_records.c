/* The records that are no samples, as `perf script --show-task-events` and the like print them. */
#include "script/script.h"

#include "common/cli.h"

#include <inttypes.h>
#include <sys/mman.h>

enum {
    MISC_MMAP_BUILD_ID = 1 << 14, /* which older headers lack */
    INODE_OFFSET = 48,            /* in an MMAP2 record */
};

static void print_file_identity(struct text_buffer *out, const struct perflet_record *record)
{
    const struct perflet_mmap *map = &record->mmap;
    if (record->misc & MISC_MMAP_BUILD_ID) {
        buffer_text(out, " <");
        for (size_t i = 0; i < map->build_id.size; i++)
            buffer_format(out, "%02x", ((const uint8_t *)map->build_id.data)[i]);
        buffer_text(out, ">");
        return;
    }
    /* The library clears the decoded inode once it knows the file's build id. */
    uint64_t inode[2] = {map->ino, map->ino_generation};
    if (record->bytes.size >= INODE_OFFSET + sizeof inode)
        memcpy(inode, (const char *)record->bytes.data + INODE_OFFSET, sizeof inode);
    buffer_format(out, " %02x:%02x %" PRIu64 " %" PRIu64, map->maj, map->min, inode[0], inode[1]);
}

static void print_mapping(struct text_buffer *out, const struct perflet_record *record)
{
    const struct perflet_mmap *map = &record->mmap;
    buffer_format(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, (int)map->pid,
                  (int)map->tid, map->addr, map->len, map->pgoff);
    if (record->type == PERF_RECORD_MMAP) {
        buffer_text(out, record->misc & PERF_RECORD_MISC_MMAP_DATA ? "]: r " : "]: x ");
        buffer_name(out, map->filename, 0);
        return;
    }
    print_file_identity(out, record);
    buffer_format(out, "]: %c%c%c%c ", map->prot & PROT_READ ? 'r' : '-',
                  map->prot & PROT_WRITE ? 'w' : '-', map->prot & PROT_EXEC ? 'x' : '-',
                  map->flags & MAP_SHARED ? 's' : 'p');
    buffer_name(out, map->filename, 0);
}

static void print_name(struct text_buffer *out, const struct perflet_record *record)
{
    buffer_text(out, record->misc & PERF_RECORD_MISC_COMM_EXEC ? " exec: " : ": ");
    buffer_name(out, record->comm.comm, 0);
    buffer_format(out, ":%d/%d", (int)record->comm.pid, (int)record->comm.tid);
}

static void print_task(struct text_buffer *out, const struct perflet_record *record)
{
    const struct perflet_task *task = &record->task;
    buffer_format(out, "(%d:%d):(%d:%d)", (int)task->pid, (int)task->tid, (int)task->ppid,
                  (int)task->ptid);
}

static void print_switch(struct text_buffer *out, const struct perflet_record *record)
{
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    buffer_format(out, " %-11s", !is_out ? "IN" : is_preempted ? "OUT preempt" : "OUT");
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        buffer_format(out, "  %s pid/tid: %5d/%-5d", is_out ? "next" : "prev",
                      (int)record->next_prev.pid, (int)record->next_prev.tid);
}

static void print_loss(struct text_buffer *out, const struct perflet_record *record)
{
    buffer_format(out, " lost %" PRIu64, record->lost.lost);
}

static const struct {
    enum side_record kind;
    void (*print)(struct text_buffer *out, const struct perflet_record *record);
} types[] = {
    [PERF_RECORD_MMAP] = {SIDE_MAPPINGS, print_mapping},
    [PERF_RECORD_MMAP2] = {SIDE_MAPPINGS, print_mapping},
    [PERF_RECORD_COMM] = {SIDE_TASKS, print_name},
    [PERF_RECORD_FORK] = {SIDE_TASKS, print_task},
    [PERF_RECORD_EXIT] = {SIDE_TASKS, print_task},
    [PERF_RECORD_SWITCH] = {SIDE_SWITCHES, print_switch},
    [PERF_RECORD_SWITCH_CPU_WIDE] = {SIDE_SWITCHES, print_switch},
    [PERF_RECORD_LOST] = {SIDE_LOSSES, print_loss},
};

void script_print_side_record(struct script *script, const struct perflet_named_sample *named)
{
    const struct perflet_record *record = named->record;
    if (record->type >= COUNT(types) || !(script->side_records & types[record->type].kind) ||
        !selection_has_number(&script->selection, BY_CPU, record->cpu))
        return;
    struct perflet_named_sample origin = *named;
    if (record->type == PERF_RECORD_COMM)
        origin.comm = record->comm.comm;
    script_print_origin(script, &origin);
    buffer_text(&script->out, "PERF_RECORD_");
    buffer_text(&script->out, perflet_record_type_name(record->type));
    types[record->type].print(&script->out, record);
    buffer_text(&script->out, "\n");
}
