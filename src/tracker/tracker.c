#include "tracker/tracker.h"

#include "base/text.h"
#include "perfdata/format.h"
#include "runtime/generated_code.h"
#include "tracker/moved_code.h"

#include <errno.h>
#include <stdio.h>

enum {
    /* perf makes up such a record for a process that was running, and has since called exec. */
    MISC_FORK_OF_THE_PAST = 1 << 13,
    MOVED_CODE_SEARCHES = 6, /* with pauses that double: the copy may still be under way */
};

static void free_thread(struct pfl_thread *thread)
{
    if (thread)
        pfl_space_release(thread->space);
    free(thread);
}

struct pfl_thread *pfl_tracker_next(const struct pfl_tracker *tracker, size_t *position)
{
    return pfl_map_next_pointer(&tracker->threads, position);
}

void pfl_tracker_free(struct pfl_tracker *tracker)
{
    size_t position = 0;
    for (struct pfl_thread *thread; (thread = pfl_tracker_next(tracker, &position));)
        free_thread(thread);
    pfl_map_free(&tracker->threads);
    pfl_kernel_code_free(&tracker->kernel_code);
    pfl_command_lines_free(&tracker->command_lines);
    pfl_binaries_free(&tracker->binaries);
}

static void change(struct pfl_tracker *tracker, struct pfl_space *space)
{
    space->version = ++tracker->versions;
}

/* For a thread that exits, or whose tid goes to another. */
static int leave_space(const struct pfl_tracker *tracker, const struct pfl_thread *thread)
{
    struct pfl_space *space = thread->space;
    bool was_last = !thread->exit_number && --space->living_threads == 0;
    return was_last && space->generated && tracker->is_live ? pfl_generated_end(space->generated)
                                                            : 0;
}

/* A thread shares the space of a parent in its own process, and copies that of any other. */
static struct pfl_thread *create_thread(struct pfl_tracker *tracker, uint32_t pid, uint32_t tid,
                                        const struct pfl_thread *parent)
{
    struct pfl_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    thread->pid = pid;
    thread->tid = tid;
    thread->confirmed_gaps = parent ? parent->confirmed_gaps : 0;
    if (parent)
        memcpy(thread->comm, parent->comm, sizeof thread->comm);
    else
        snprintf(thread->comm, sizeof thread->comm, tid ? ":%d" : "swapper", (int)tid);

    if (parent && parent->pid == pid) {
        thread->space = parent->space;
        thread->space->users++;
    } else if ((thread->space = pfl_space_create(parent ? parent->space : NULL))) {
        thread->space->command_line =
            pfl_command_line_hold(parent ? parent->space->command_line : NULL);
        change(tracker, thread->space);
    }

    struct pfl_thread *earlier = pfl_map_get_pointer(&tracker->threads, tid);
    if (!thread->space || !pfl_map_set_pointer(&tracker->threads, tid, thread)) {
        free_thread(thread);
        return NULL;
    }
    thread->space->living_threads++;
    int result = earlier ? leave_space(tracker, earlier) : 0;
    free_thread(earlier);
    return result < 0 ? NULL : thread;
}

struct pfl_thread *pfl_tracker_find(const struct pfl_tracker *tracker, uint32_t pid, uint32_t tid)
{
    struct pfl_thread *thread = pfl_map_get_pointer(&tracker->threads, tid);
    return thread && thread->pid == pid ? thread : NULL;
}

struct pfl_thread *pfl_tracker_thread(struct pfl_tracker *tracker, uint32_t pid, uint32_t tid)
{
    struct pfl_thread *thread = pfl_tracker_find(tracker, pid, tid);
    if (thread)
        return thread;
    struct pfl_thread *leader = pfl_tracker_find(tracker, pid, pid);
    if (!leader)
        leader = create_thread(tracker, pid, pid, NULL);
    return !leader || tid == pid ? leader : create_thread(tracker, pid, tid, leader);
}

/* The binary for the anonymous code of a thread's process. NULL without memory. */
static struct pfl_binary *generated_by(struct pfl_tracker *tracker, const struct pfl_thread *thread)
{
    struct pfl_space *space = thread->space;
    struct pfl_binary *binary =
        space->generated ? NULL : pfl_generated_get(&tracker->binaries, thread->pid, space->born);
    if (binary)
        space->generated = pfl_binary_hold(binary);
    return space->generated;
}

/* The binary of a mapping that may be moved code: the file's if it is, else its own. */
static struct pfl_binary *look_for_moved_code(const struct pfl_tracker *tracker,
                                              struct pfl_space *space,
                                              struct perflet_record *record, struct pfl_binary *own)
{
    struct perflet_mmap *mapping = &record->mmap;
    if (!record->bytes.size) /* it is from /proc, so it may have replaced a file's long ago */
        space->moved_code_searches = PFL_MAX(space->moved_code_searches, 1);
    const struct pfl_mapping *original = pfl_space_below(space, mapping->addr + mapping->len - 1);
    if (!original || original->end <= mapping->addr || original->binary == own ||
        original->binary->kind != PFL_BINARY_FILE)
        return own;

    /* A library may have been unloaded, but hardly the program itself. */
    enum pfl_code_match match =
        tracker->is_live ? pfl_moved_code_compare(mapping, original) : PFL_CODE_UNREADABLE;
    if (match == PFL_CODE_MATCHES ||
        (match == PFL_CODE_UNREADABLE && original->binary->number == space->program)) {
        pfl_moved_code_restore(mapping, original);
        return original->binary;
    }
    space->moved_code_searches = MOVED_CODE_SEARCHES;
    space->next_search = space->search_pause = 0;
    return own;
}

static int map_binary(struct pfl_tracker *tracker, const struct pfl_thread *thread,
                      const struct perflet_mmap *mapping, struct pfl_binary *binary)
{
    struct pfl_space *space = thread->space;
    enum pfl_recognition recognition = pfl_generated_recognise(binary);
    if (recognition &&
        (!generated_by(tracker, thread) || pfl_generated_attach(space->generated, binary) < 0))
        return -ENOMEM;
    if (recognition == PFL_RECOGNISED_MARKER)
        return 0;
    if (!space->program && binary->kind == PFL_BINARY_FILE)
        space->program = binary->number;
    change(tracker, space);
    return pfl_space_map(space, mapping,
                         strcmp(binary->path, PFL_UNKNOWN_PATH) == 0 ? NULL : binary);
}

static int apply_user_mapping(struct pfl_tracker *tracker, struct perflet_record *record)
{
    struct perflet_mmap *mapping = &record->mmap;
    struct pfl_binary *binary =
        tracker->is_live ? pfl_binaries_capture(&tracker->binaries, mapping, record->time)
                         : pfl_binaries_get_mapped(&tracker->binaries, mapping);
    /* Pid 0 stands for every process outside the recorder's pid namespace. */
    struct pfl_thread *thread =
        mapping->pid ? pfl_tracker_thread(tracker, mapping->pid, mapping->tid) : NULL;
    if (!binary || (mapping->pid && !thread))
        return -ENOMEM;
    if (thread && !tracker->trusts_mappings && pfl_moved_code_may_be_in(binary, tracker->is_live))
        binary = look_for_moved_code(tracker, thread->space, record, binary);
    if (record->type == PERF_RECORD_MMAP2 && mapping->build_id.size)
        record->misc |= PFL_MISC_MMAP_BUILD_ID;
    return thread ? map_binary(tracker, thread, mapping, binary) : 0;
}

static int apply_mapping(struct pfl_tracker *tracker, struct perflet_record *record)
{
    if (pfl_text_starts_with(record->mmap.filename, PFL_KERNEL_MAPPING)) {
        tracker->kernel.text = record->mmap.pgoff;
        if (!tracker->kernel.identity.build_id_size)
            tracker->kernel.identity = pfl_identity_of_build_id(record->mmap.build_id);
        return 0;
    }
    bool is_user_code = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
                        !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    return is_user_code ? apply_user_mapping(tracker, record) : 0;
}

static void end_exec(struct pfl_space *space)
{
    pfl_space_release(space->before_exec);
    space->before_exec = NULL;
    space->in_exec = false;
}

/* NULL without memory. */
static struct pfl_thread *begin_exec(struct pfl_tracker *tracker, const struct perflet_record *exec)
{
    struct pfl_thread *thread = pfl_tracker_thread(tracker, exec->comm.pid, exec->comm.tid);
    if (!thread)
        return NULL;
    struct pfl_space *old = thread->space;
    end_exec(old);
    old->users++;
    thread = create_thread(tracker, exec->comm.pid, exec->comm.tid, NULL);
    if (!thread) {
        pfl_space_release(old);
        return NULL;
    }
    thread->space->in_exec = true;
    thread->space->before_exec = old;
    thread->space->born = exec->time;
    thread->confirmed_gaps = thread->space->confirmed_gaps = tracker->gaps;
    return thread;
}

static int apply_comm(struct pfl_tracker *tracker, const struct perflet_record *record)
{
    const struct perflet_comm *comm = &record->comm;
    struct pfl_thread *thread = record->misc & PERF_RECORD_MISC_COMM_EXEC
                                    ? begin_exec(tracker, record)
                                    : pfl_tracker_thread(tracker, comm->pid, comm->tid);
    if (!thread)
        return -ENOMEM;
    memset(thread->comm, 0, sizeof thread->comm);
    memcpy(thread->comm, comm->comm, strnlen(comm->comm, sizeof thread->comm - 1));
    return 0;
}

static int apply_fork(struct pfl_tracker *tracker, const struct perflet_record *record)
{
    const struct perflet_task *task = &record->task;
    const struct pfl_thread *parent = pfl_tracker_find(tracker, task->ppid, task->ptid);
    if (!parent)
        parent = pfl_tracker_find(tracker, task->ppid, task->ppid);
    bool is_process = task->pid != task->ppid;
    if (is_process && (record->misc & MISC_FORK_OF_THE_PAST))
        parent = NULL;
    struct pfl_binary *inherited = parent && task->pid ? parent->space->generated : NULL;
    struct pfl_space before = parent ? *parent->space : (struct pfl_space){0};

    struct pfl_thread *child = create_thread(tracker, task->pid, task->tid, parent);
    if (!child || !is_process)
        return child ? 0 : -ENOMEM;
    child->space->born = record->time ?: task->time; /* see tracker/snapshot.h */
    child->space->program = before.program;
    child->space->confirmed_gaps = before.confirmed_gaps;
    child->space->moved_code_searches = before.moved_code_searches;
    if (!inherited)
        return 0;

    /* From a fork on, parent and child may put different code at one address. */
    struct pfl_binary *anonymous = pfl_binaries_get(&tracker->binaries, PFL_ANONYMOUS_PATH, NULL);
    return anonymous && generated_by(tracker, child)
               ? pfl_generated_inherit(child->space->generated, inherited, anonymous)
               : -ENOMEM;
}

static int apply_exit(struct pfl_tracker *tracker, const struct perflet_task *task)
{
    struct pfl_thread *thread = pfl_tracker_find(tracker, task->pid, task->tid);
    if (!thread || thread->exit_number)
        return 0;
    int result = leave_space(tracker, thread);
    thread->exit_number = ++tracker->exits;

    /* The oldest goes, unless its tid has a new thread by now. */
    uint32_t *slot = &tracker->exited[tracker->exits % PFL_EXITED_KEPT];
    struct pfl_thread *oldest = pfl_map_get_pointer(&tracker->threads, *slot);
    if (oldest && oldest->exit_number && oldest->exit_number + PFL_EXITED_KEPT == tracker->exits) {
        pfl_map_remove(&tracker->threads, *slot);
        free_thread(oldest);
    }
    *slot = task->tid;
    return result;
}

int pfl_tracker_apply(struct pfl_tracker *tracker, struct perflet_record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return apply_mapping(tracker, record);
    case PERF_RECORD_KSYMBOL:
        return pfl_kernel_code_add(&tracker->kernel_code, &record->ksymbol);
    case PERF_RECORD_COMM:
        return apply_comm(tracker, record);
    case PERF_RECORD_FORK:
        return apply_fork(tracker, record);
    case PERF_RECORD_EXIT:
        return apply_exit(tracker, &record->task);
    default:
        tracker->gaps += pfl_record_is_gap(record);
        return 0;
    }
}

/* A live process has its arguments in place only when its exec is over. */
static int look_up_command_line(struct pfl_tracker *tracker, const struct pfl_thread *thread)
{
    struct pfl_command_lines *lines = &tracker->command_lines;
    struct pfl_space *space = thread->space;
    const char *read = NULL;
    int result = tracker->reads_command_lines
                     ? pfl_command_line_read(thread->pid, thread->tid, thread->comm, &read)
                     : 0;
    if (read && !tracker->forgets_command_lines)
        result = pfl_command_lines_add(lines, thread->pid, space->born, read);
    const char *own = pfl_command_lines_find(lines, thread->pid, space->born) ?: read;
    if (own) {
        pfl_command_line_release(space->command_line);
        space->command_line = pfl_command_line_hold(own);
    }
    pfl_command_line_release(read);
    space->has_own_command_line = own || !space->in_exec || !tracker->is_live;
    return result;
}

int pfl_tracker_note_sample(struct pfl_tracker *tracker, const struct pfl_thread *thread,
                            const struct perflet_record *sample)
{
    struct pfl_space *space = thread->space;
    if (PFL_UNLIKELY(space->in_exec || space->before_exec) &&
        (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
        end_exec(space);
    if (tracker->is_live && space->generated)
        pfl_generated_watch(space->generated);
    return space->has_own_command_line ? 0 : look_up_command_line(tracker, thread);
}

int pfl_tracker_identify(struct pfl_tracker *tracker, const char *path,
                         struct perflet_bytes build_id)
{
    struct pfl_identity identity = pfl_identity_of_build_id(build_id);
    for (size_t i = 0; build_id.size && i < tracker->binaries.list.count; i++) {
        struct pfl_binary *old = tracker->binaries.list.items[i];
        if (!old || old->identity.build_id_size || old->kind == PFL_BINARY_MEMORY ||
            strcmp(old->path, path) != 0)
            continue;
        struct pfl_binary *identified = pfl_binaries_get(&tracker->binaries, path, &identity);
        if (!identified)
            return -ENOMEM;
        size_t position = 0;
        for (struct pfl_thread *thread; (thread = pfl_tracker_next(tracker, &position));) {
            if (thread->tid == thread->pid) {
                pfl_space_replace(thread->space, old, identified);
                change(tracker, thread->space);
            }
        }
    }
    return 0;
}
