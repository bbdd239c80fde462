#include "tracker/recheck.h"

#include "base/clock.h"
#include "base/file.h"
#include "tracker/moved_code.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define SHORTEST_PAUSE (5 * PFL_MILLISECOND) /* after a reading that found nothing; it doubles */
#define LONGEST_PAUSE PFL_SECOND
#define SWEEP_EVERY (5 * PFL_SECOND)

enum {
    REST = 20, /* between readings of a process, in times as long as one takes */
    MOST_CONFIRMED = 1 << 14,
};

/* A process as /proc shows it. */
struct proc_reading {
    struct pfl_recheck *recheck;
    const struct perflet_record *sample;
    PFL_VECTOR(struct perflet_mmap) mappings; /* all, with or without code */
    struct pfl_arena names;
    bool trusts_records; /* none can be missing, so only gaps are filled */
};

void pfl_recheck_free(struct pfl_recheck *recheck)
{
    pfl_map_free(&recheck->confirmed);
    pfl_vector_free(&recheck->gone);
}

/* NULL without memory. */
static struct pfl_thread *thread_of(const struct proc_reading *reading)
{
    return pfl_tracker_thread(reading->recheck->tracker, reading->sample->pid,
                              reading->sample->tid);
}

static int make_up(struct proc_reading *reading, struct perflet_record *record)
{
    record->pid = reading->sample->pid;
    record->tid = reading->sample->tid;
    record->time = reading->sample->time;
    return reading->recheck->handle(reading->recheck->context, record);
}

static int make_up_mapping(struct proc_reading *reading, struct perflet_mmap mapping)
{
    return make_up(reading, &(struct perflet_record){.type = PERF_RECORD_MMAP2,
                                                     .misc = PERF_RECORD_MISC_USER,
                                                     .mmap = mapping});
}

static int make_up_name(struct proc_reading *reading, const char *name, bool is_exec)
{
    const struct perflet_record *sample = reading->sample;
    return make_up(reading, &(struct perflet_record){
                                .type = PERF_RECORD_COMM,
                                .misc = is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0,
                                .comm = {sample->pid, sample->tid, name},
                            });
}

/* False if the thread is gone. */
static bool read_name(const struct perflet_record *sample, char name[static 64])
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/task/%u/comm", sample->pid, sample->tid);
    bool is_read = pfl_file_read_line(path, name, 64) == 0;
    name[PFL_COMM_SIZE - 1] = '\0';
    return is_read;
}

static int collect(void *context, const struct perflet_record *record)
{
    struct proc_reading *reading = context;
    struct perflet_mmap mapping = record->mmap;
    mapping.filename = pfl_arena_copy(&reading->names, mapping.filename, strlen(mapping.filename));
    return mapping.filename && pfl_vector_push(&reading->mappings, mapping) ? 0 : -ENOMEM;
}

/* /proc adds a mark to the path of a deleted file. */
static bool is_path_of(const char *shown, const struct pfl_binary *binary)
{
    size_t length = strlen(binary->path);
    return strncmp(shown, binary->path, length) == 0 &&
           (!shown[length] || strcmp(shown + length, " (deleted)") == 0);
}

static bool is_file(const struct perflet_mmap *mapping)
{
    return mapping->filename[0] == '/' && mapping->filename[1] != '/';
}

/* If the mapping at `index` is a copy of a neighbour's code, makes it say so. */
static int restore_moved_code(struct proc_reading *reading, size_t index)
{
    struct pfl_binaries *binaries = &reading->recheck->tracker->binaries;
    struct perflet_mmap *mapping = &reading->mappings.items[index];
    for (size_t i = index - (index > 0); i <= index + 1 && i < reading->mappings.count; i++) {
        struct perflet_mmap neighbour = reading->mappings.items[i];
        if (i == index || !is_file(&neighbour))
            continue;
        struct pfl_binary *binary = pfl_binaries_capture(binaries, &neighbour, 0);
        struct pfl_mapping original;
        if (!binary)
            return -ENOMEM;
        if (pfl_moved_code_locate(mapping, &neighbour, binary, &original) &&
            pfl_moved_code_compare(mapping, &original) == PFL_CODE_MATCHES) {
            pfl_moved_code_restore(mapping, &original);
            break;
        }
    }
    return 0;
}

enum mapping_likeness {
    UNMAPPED, /* in whole or in part, and no different in the rest */
    SAME,
    MOVED, /* it was taken for anonymous code */
    DIFFERENT,
};

static enum mapping_likeness compare(const struct pfl_space *space,
                                     const struct perflet_mmap *mapping,
                                     const struct pfl_binary *binary)
{
    uint64_t bias = binary->kind == PFL_BINARY_MEMORY ? 0 : mapping->addr - mapping->pgoff;
    uint64_t covered = 0;
    uint64_t end = mapping->addr + mapping->len;
    for (const struct pfl_mapping *known = pfl_space_below(space, end - 1);
         known && known->end > mapping->addr; known = pfl_space_previous(space, known)) {
        covered += PFL_MIN(known->end, end) - PFL_MAX(known->start, mapping->addr);
        if (known->binary == binary && known->bias == bias)
            continue;
        return binary->image && pfl_moved_code_may_be_in(known->binary, true) ? MOVED : DIFFERENT;
    }
    return covered == mapping->len ? SAME : UNMAPPED;
}

/* Stores how each mapping of code compares with what the tracker has. */
static int compare_all(struct proc_reading *reading, const struct pfl_space *space,
                       uint8_t *likenesses)
{
    struct pfl_binaries *binaries = &reading->recheck->tracker->binaries;
    for (size_t i = 0; i < reading->mappings.count; i++) {
        struct perflet_mmap *mapping = &reading->mappings.items[i];
        likenesses[i] = SAME;
        if (!(mapping->prot & PROT_EXEC))
            continue;

        /* Mostly the file is the one that is known, and need not be opened. */
        const struct pfl_mapping *known = pfl_space_find(space, mapping->addr);
        const struct pfl_image *image = known ? known->binary->image : NULL;
        struct pfl_binary *binary = image && image->status.st_ino == mapping->ino &&
                                            is_path_of(mapping->filename, known->binary)
                                        ? known->binary
                                        : pfl_binaries_capture(binaries, mapping, 0);
        const char *shown = mapping->filename;
        if (!binary ||
            (pfl_moved_code_may_be_in(binary, true) && restore_moved_code(reading, i) < 0))
            return -ENOMEM;
        bool was_moved = mapping->filename != shown;
        if (was_moved && !(binary = pfl_binaries_get_mapped(binaries, mapping)))
            return -ENOMEM;
        likenesses[i] = (uint8_t)compare(space, mapping, binary);

        /* The records of a file that cannot be opened may differ from /proc in its inode alone. */
        if (likenesses[i] == DIFFERENT && known && !image && is_path_of(shown, known->binary))
            likenesses[i] = SAME;
        if (likenesses[i] == MOVED && !was_moved)
            likenesses[i] = DIFFERENT;
    }
    return 0;
}

static bool shares_a_file(const struct proc_reading *reading, const uint8_t *likenesses)
{
    for (size_t i = 0; i < reading->mappings.count; i++) {
        const struct perflet_mmap *mapping = &reading->mappings.items[i];
        if (likenesses[i] == SAME && (mapping->prot & PROT_EXEC) && is_file(mapping))
            return true;
    }
    return false;
}

/* Returns 1, or 0 if the process has called exec, and the sample may be from either program. */
static int correct(struct proc_reading *reading, struct pfl_thread *thread, uint8_t *likenesses)
{
    char name[64];
    struct pfl_space *space = thread->space;
    bool is_other_program = !shares_a_file(reading, likenesses) &&
                            read_name(reading->sample, name) && strcmp(name, thread->comm) != 0;
    bool may_be_later = is_other_program && space->blocks.count && !space->may_have_exec;
    int result = 0;
    if (may_be_later && reading->trusts_records)
        return 0;
    if (is_other_program && !may_be_later) {
        memset(likenesses, UNMAPPED, reading->mappings.count);
        result = make_up_name(reading, name, true);
    }

    bool is_disputed = may_be_later;
    for (size_t i = 0; result == 0 && i < reading->mappings.count; i++) {
        struct perflet_mmap mapping = reading->mappings.items[i];
        if (!(mapping.prot & PROT_EXEC) || likenesses[i] == SAME ||
            (likenesses[i] == DIFFERENT ? reading->trusts_records : may_be_later))
            continue;
        is_disputed |= likenesses[i] == DIFFERENT;
        if (likenesses[i] == DIFFERENT)
            mapping =
                (struct perflet_mmap){mapping.pid, mapping.tid,       mapping.addr,
                                      mapping.len, .prot = PROT_EXEC, .filename = PFL_UNKNOWN_PATH};
        result = make_up_mapping(reading, mapping);
    }
    if (is_disputed) {
        space->disputed_until = pfl_now();
        space->may_have_exec = may_be_later;
    }
    return result < 0 ? result : !may_be_later;
}

/* Returns 1 if the space now agrees with /proc, or has gaps where it did not; else 0. */
static int read_process(struct proc_reading *reading)
{
    struct pfl_thread *thread = thread_of(reading);
    uint64_t began = pfl_now();
    if (!thread)
        return -ENOMEM;
    if (began < thread->space->next_reading ||
        reading->sample->time < thread->space->disputed_until)
        return 0;

    uint64_t version = thread->space->version;
    int result = pfl_procfs_all_mappings((pid_t)reading->sample->pid, collect, reading);
    uint8_t *likenesses = result == 0 ? malloc(reading->mappings.count + 1) : NULL;
    if (result == 0 && reading->mappings.count) {
        result = likenesses ? compare_all(reading, thread->space, likenesses) : -ENOMEM;
        result = result < 0 ? result : correct(reading, thread, likenesses);
    } else if (result != -ENOMEM) {
        result = 0; /* it has ended, or may not be read */
    }
    free(likenesses);
    pfl_vector_free(&reading->mappings);
    pfl_arena_free(&reading->names);
    if (!(thread = thread_of(reading)))
        return -ENOMEM;

    uint64_t now = pfl_now();
    struct pfl_space *space = thread->space;
    bool has_changed = space->version != version;
    space->next_reading = has_changed ? now : now + REST * (now - began);
    if (has_changed)
        space->search_pause = space->next_search = 0;
    space->confirmed_gaps = result > 0 ? reading->recheck->tracker->gaps : space->confirmed_gaps;
    return result;
}

/* Whether /proc still has this very mapping. It is far quicker than reading them all. */
static bool is_still_mapped(const struct perflet_record *sample, const struct pfl_mapping *mapping)
{
    char link[96];
    char path[PATH_MAX + 16];
    snprintf(link, sizeof link, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, sample->tid,
             mapping->start, mapping->end);
    ssize_t length = readlink(link, path, sizeof path - 1);
    path[PFL_MAX(length, 0)] = '\0';
    return length > 0 && is_path_of(path, mapping->binary);
}

/* Returns 1 if each file in the chain was seen in its place after the sample was taken, else 0. */
static int confirm_chain(struct proc_reading *reading, const struct pfl_space *space,
                         struct perflet_callchain chain)
{
    struct pfl_map *confirmed = &reading->recheck->confirmed;
    const struct perflet_record *sample = reading->sample;
    const struct pfl_mapping *mapping = NULL;
    if (confirmed->count > MOST_CONFIRMED)
        pfl_map_free(confirmed);
    for (size_t i = 0; i < chain.nr && space->all_confirmed_at < sample->time; i++) {
        if (mapping && chain.ips[i] - mapping->start < mapping->end - mapping->start)
            continue;
        mapping = pfl_space_find(space, chain.ips[i]);
        uint64_t key = mapping ? pfl_hash(mapping->start) + sample->pid : 0;
        if (!mapping || mapping->binary->kind != PFL_BINARY_FILE ||
            pfl_map_get(confirmed, key) > sample->time)
            continue;
        uint64_t now = pfl_now();
        if (is_still_mapped(sample, mapping)) {
            pfl_map_set(confirmed, key, now);
            continue;
        }
        int result = read_process(reading);
        struct pfl_thread *thread = result > 0 ? thread_of(reading) : NULL;
        if (thread)
            thread->space->all_confirmed_at = now;
        return result;
    }
    return 1;
}

/* Unknown addresses may be garbage, and anonymous code is mostly a JIT's, so it backs off. */
static int look_for_more(struct proc_reading *reading, struct pfl_space *space)
{
    uint64_t time = reading->sample->time;
    if (time < space->next_search || time < space->disputed_until)
        return 0;
    space->moved_code_searches -= space->moved_code_searches > 0;
    space->search_pause = PFL_MIN(PFL_MAX(2 * space->search_pause, SHORTEST_PAUSE), LONGEST_PAUSE);
    space->next_search = time + space->search_pause;
    reading->trusts_records = !reading->recheck->misses_mappings;
    int result = read_process(reading);
    return PFL_MIN(result, 0);
}

static bool has_anonymous_code(const struct pfl_space *space, struct perflet_callchain chain)
{
    for (size_t i = 0; i < chain.nr; i++) {
        const struct pfl_mapping *mapping = pfl_space_find(space, chain.ips[i]);
        if (mapping && pfl_moved_code_may_be_in(mapping->binary, true))
            return true;
    }
    return false;
}

static int confirm_name(struct proc_reading *reading)
{
    struct pfl_thread *thread = thread_of(reading);
    char name[64];
    if (!thread || thread->confirmed_gaps == reading->recheck->tracker->gaps)
        return thread ? 0 : -ENOMEM;
    thread->confirmed_gaps = reading->recheck->tracker->gaps;
    return read_name(reading->sample, name) && strcmp(name, thread->comm) != 0
               ? make_up_name(reading, name, false)
               : 0;
}

int pfl_recheck_sample(struct pfl_recheck *recheck, const struct perflet_record *sample,
                       struct perflet_callchain chain, bool has_unknown_code)
{
    struct proc_reading reading = {.recheck = recheck, .sample = sample};
    const struct pfl_thread *thread = thread_of(&reading);
    if (!thread)
        return -ENOMEM;
    struct pfl_space *space = thread->space;
    if (!sample->pid || sample->pid == UINT32_MAX)
        return 1;

    bool in_user = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    int result = 1;
    if (space->confirmed_gaps != recheck->tracker->gaps)
        result = read_process(&reading);
    else if (space->in_exec && !in_user)
        return 1;
    else if (recheck->misses_mappings)
        result = confirm_chain(&reading, space, chain);
    if (result > 0 && !(thread = thread_of(&reading)))
        return -ENOMEM;
    if (result > 0 &&
        (has_unknown_code || (in_user && !pfl_space_find(thread->space, sample->sample.ip)) ||
         (thread->space->moved_code_searches && has_anonymous_code(thread->space, chain))))
        result = look_for_more(&reading, thread->space) ?: 1;
    return result > 0 && recheck->tracker->gaps ? confirm_name(&reading) ?: 1 : result;
}

int pfl_recheck_sweep(struct pfl_recheck *recheck, uint64_t time)
{
    /* The record of a thread that was gone at the last call would have come by now. */
    struct pfl_tracker *tracker = recheck->tracker;
    int result = 0;
    while (result == 0 && recheck->gone.count) {
        const struct pfl_thread *thread = pfl_map_get_pointer(
            &tracker->threads, (uint64_t)recheck->gone.items[--recheck->gone.count]);
        if (!thread || thread->exit_number || kill((pid_t)thread->tid, 0) == 0)
            continue;
        struct perflet_record exit = {
            .type = PERF_RECORD_EXIT, .pid = thread->pid, .tid = thread->tid, .time = time};
        exit.task = (struct perflet_task){thread->pid, thread->pid, thread->tid, thread->tid, time};
        result = recheck->handle(recheck->context, &exit);
    }
    if (recheck->swept_gaps == tracker->gaps || time < recheck->swept_at + SWEEP_EVERY)
        return result;

    recheck->swept_gaps = tracker->gaps;
    recheck->swept_at = time;
    const struct pfl_thread *thread;
    for (size_t at = 0; result == 0 && (thread = pfl_tracker_next(tracker, &at));)
        if (!thread->exit_number && (pid_t)thread->tid > 0 && kill((pid_t)thread->tid, 0) < 0 &&
            errno == ESRCH && !pfl_vector_push(&recheck->gone, (pid_t)thread->tid))
            result = -ENOMEM;
    return result;
}
