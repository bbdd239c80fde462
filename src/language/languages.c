#include "language/languages.h"

#include "perfdata/format.h"
#include "unwind/guide.h"

enum {
    MOST_RUNTIMES = 3, /* in one process, as when a JVM embeds Python */
    KEPT_RUNTIME_BINARIES = 16,
};

struct attachment {
    struct pfl_runtime_binary *runtime;
    const struct pfl_language *language;
    struct pfl_language_process process;
    enum {
        UNATTACHED,
        ATTACHED,
        FAILED
    } state;
    bool is_active; /* for the current sample */
};

struct pfl_guided_process {
    struct pfl_guide guide;
    struct pfl_languages *languages;
    struct pfl_space *space; /* held */
    size_t count;
    struct attachment attachments[MOST_RUNTIMES];
    bool has_ended; /* already at the last settling */
};

static int try_to_attach(struct attachment *attachment, struct perflet_error *error)
{
    struct pfl_language_process *process = &attachment->process;
    uint8_t byte; /* permission is checked before the address */
    ssize_t result = pfl_language_read_ranges(process, &(struct pfl_read_range){0, 1}, 1, &byte);
    if (result == -ESRCH)
        return -EAGAIN;
    if (result == -EPERM || result == -ENOSYS)
        return pfl_fail(error, EPERM,
                        "reading the process's memory is not permitted (it needs ptrace rights)");
    process->shared = attachment->runtime->shared;
    process->state = process->state ?: calloc(1, attachment->language->state_size);
    return process->state ? attachment->language->attach(process, error) : pfl_fail_memory(error);
}

static void attach(struct attachment *attachment)
{
    struct perflet_error error;
    int result = try_to_attach(attachment, &error);
    attachment->state = result == 0 ? ATTACHED : result == -EAGAIN ? UNATTACHED : FAILED;
    if (attachment->state == FAILED)
        pfl_runtime_explain(attachment->language, &error, attachment->process.notices);
}

static void detach(struct attachment *attachment)
{
    if (attachment->state == ATTACHED)
        attachment->language->detach(&attachment->process);
    free(attachment->process.state);
    attachment->runtime->users--;
}

static void prepare(struct pfl_guide *guide, const struct perflet_record *record,
                    const struct pfl_thread_reader *reader)
{
    struct pfl_guided_process *process = (struct pfl_guided_process *)guide;
    pfl_splice_clear(process->languages->splice);
    process->languages->edge = NULL;
    guide->needs_prompt_reads = false;
    for (size_t i = 0; i < process->count; i++) {
        struct attachment *each = &process->attachments[i];
        each->process.tid = record->tid;
        each->process.reader = reader;
        each->process.needs_prompt_reads = false;
        each->is_active =
            each->state != FAILED && pfl_runtime_binary_open(each->runtime, each->process.notices);
        if (each->is_active && each->state == UNATTACHED)
            attach(each);
        each->is_active &= each->state == ATTACHED;
    }
}

static void begin(struct pfl_guide *guide, struct pfl_walker *walk)
{
    struct pfl_guided_process *process = (struct pfl_guided_process *)guide;
    pfl_splice_clear(process->languages->splice);
    process->languages->edge = &walk->unwinder->live.edge;
    process->languages->visited.count = 0;
    walk->guide = NULL;
    for (size_t i = 0; i < process->count; i++) {
        struct attachment *each = &process->attachments[i];
        if (!each->is_active)
            continue;
        walk->guide = guide;
        each->language->begin(&each->process, walk);
    }
}

static void note_visit(struct pfl_languages *languages, const struct pfl_chain *chain)
{
    size_t first = languages->edge->entry;
    for (size_t entry = first + languages->visited.count; first && entry < chain->count; entry++)
        if (!pfl_vector_push(&languages->visited, chain->entries[entry]))
            break;
}

static enum pfl_step visit(struct pfl_guide *guide, struct pfl_walker *walk)
{
    struct pfl_guided_process *process = (struct pfl_guided_process *)guide;
    enum pfl_step step = PFL_STEP_NO_RULE;
    note_visit(process->languages, walk->chain);
    for (size_t i = 0; i < process->count; i++) {
        struct attachment *each = &process->attachments[i];
        if (each->is_active && step == PFL_STEP_NO_RULE)
            step = each->language->visit(&each->process, walk);
    }
    return step;
}

/* Whether the unwinder has put the callers of an earlier sample in place of those that it read. */
static bool has_earlier_callers(const struct pfl_languages *languages,
                                const struct pfl_chain *chain)
{
    size_t first = languages->edge ? languages->edge->entry : 0;
    size_t end = chain->count - (chain->status.truncation == PERFLET_TRUNCATION_TOO_DEEP);
    return first && first < end &&
           (end - first > languages->visited.count ||
            memcmp(chain->entries + first, languages->visited.items,
                   (end - first) * sizeof *chain->entries) != 0);
}

static void cut_earlier_callers(const struct attachment *attachment, const struct pfl_chain *chain,
                                size_t entry)
{
    while (entry < chain->count &&
           !attachment->language->needs_visit(&attachment->process, chain->entries[entry]))
        entry++;
    pfl_splice_cut_callers(attachment->process.splice, chain, entry,
                           PERFLET_TRUNCATION_STACK_CHANGED);
}

static bool finish(struct pfl_guide *guide, const struct perflet_record *record,
                   struct pfl_chain *chain)
{
    struct pfl_guided_process *process = (struct pfl_guided_process *)guide;
    for (size_t i = 0; i < process->count; i++) {
        struct attachment *each = &process->attachments[i];
        if (each->is_active && each->language->needs_visit &&
            has_earlier_callers(process->languages, chain))
            cut_earlier_callers(each, chain, process->languages->edge->entry);
        if (each->is_active && each->language->finish)
            each->language->finish(&each->process, record, chain);
        guide->needs_prompt_reads |= each->process.needs_prompt_reads;
    }
    return pfl_splice_apply(process->languages->splice, chain);
}

static void free_process(struct pfl_guided_process *process)
{
    for (size_t i = 0; i < process->count; i++)
        detach(&process->attachments[i]);
    process->space->guide = NULL;
    pfl_space_release(process->space);
    free(process);
}

/* NULL without memory. */
static struct pfl_guided_process *process_of(struct pfl_languages *languages,
                                             struct pfl_space *space)
{
    if (space->guide)
        return (struct pfl_guided_process *)space->guide;
    if (!languages->splice)
        languages->splice = calloc(1, sizeof *languages->splice);
    struct pfl_guided_process *process = languages->splice ? malloc(sizeof *process) : NULL;
    if (!process || !pfl_vector_push(&languages->processes, process)) {
        free(process);
        return NULL;
    }
    *process = (struct pfl_guided_process){
        .guide = {.prepare = prepare, .begin = begin, .visit = visit, .finish = finish},
        .languages = languages,
        .space = space};
    space->users++;
    space->guide = &process->guide;
    return process;
}

/*
 * A runtime that is loaded again elsewhere takes the place of the first. A piece from the middle of
 * its code does not: Node maps its builtins a second time, near the code that it generates.
 */
static int add_runtime(struct pfl_languages *languages, const struct pfl_thread *thread,
                       struct pfl_runtime_binary *runtime, uint64_t bias, bool is_piece)
{
    struct pfl_guided_process *process = process_of(languages, thread->space);
    if (!process)
        return -ENOMEM;
    struct attachment *slot = process->attachments;
    while (slot < process->attachments + process->count && slot->runtime != runtime)
        slot++;
    bool is_new = slot == process->attachments + process->count;
    if (is_new ? process->count == MOST_RUNTIMES : is_piece || slot->process.bias == bias)
        return 0;
    if (!is_new)
        detach(slot);
    process->count += is_new;
    runtime->users++;
    *slot = (struct attachment){
        .runtime = runtime,
        .language = pfl_language_table[runtime->language].language,
        .process = {.pid = thread->pid,
                    .space = thread->space,
                    .binary = runtime->binary,
                    .bias = bias,
                    .frames = &languages->tables[runtime->language],
                    .splice = languages->splice,
                    .notices = &languages->notices,
                    .thread_names = &languages->thread_names,
                    .copier = &languages->copier},
    };
    return 0;
}

static int take_mapping(struct pfl_languages *languages, const struct perflet_mmap *given)
{
    const struct pfl_thread *thread = pfl_tracker_find(languages->tracker, given->pid, given->tid);
    const struct pfl_mapping *mapping = thread ? pfl_space_find(thread->space, given->addr) : NULL;
    if (!mapping || !pfl_runtime_recognise(mapping->binary) || !mapping->binary->image)
        return 0;
    uint64_t offset = mapping->start - mapping->bias;
    pfl_vector_each (segment, &mapping->binary->image->segments) {
        if (!segment->executable || segment->offset >= mapping->end - mapping->bias ||
            segment->offset + segment->size <= offset)
            continue;
        struct pfl_runtime_binary *runtime =
            pfl_runtime_binaries_get(&languages->runtimes, mapping->binary);
        return runtime ? add_runtime(languages, thread, runtime,
                                     mapping->bias + segment->offset - segment->address,
                                     offset > segment->offset)
                       : -ENOMEM;
    }
    return 0;
}

static int take_fork(struct pfl_languages *languages, const struct perflet_task *task)
{
    const struct pfl_thread *parent =
        pfl_tracker_find(languages->tracker, task->ppid, task->ptid)
            ?: pfl_tracker_find(languages->tracker, task->ppid, task->ppid);
    const struct pfl_thread *child = pfl_tracker_find(languages->tracker, task->pid, task->tid);
    const struct pfl_guided_process *process = parent ? (void *)parent->space->guide : NULL;
    int result = 0;
    for (size_t i = 0; process && child && result == 0 && i < process->count; i++)
        result = add_runtime(languages, child, process->attachments[i].runtime,
                             process->attachments[i].process.bias, false);
    return result;
}

int pfl_languages_take_record(struct pfl_languages *languages, const struct perflet_record *record)
{
    if (record->type == PFL_RECORD_EVENT_TYPE)
        return pfl_frame_table_restore(languages->tables, record->bytes);
    if (!languages->reads_processes)
        return 0;
    if (record->type == PERF_RECORD_FORK && record->task.pid != record->task.ppid)
        return take_fork(languages, &record->task);
    bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
    return is_mapping ? take_mapping(languages, &record->mmap) : 0;
}

void pfl_languages_settle(struct pfl_languages *languages)
{
    size_t count = 0;
    pfl_vector_each (each, &languages->processes) {
        struct pfl_guided_process *process = *each;
        if (process->has_ended && !process->space->living_threads) {
            free_process(process);
        } else {
            process->has_ended = !process->space->living_threads;
            languages->processes.items[count++] = process;
        }
    }
    languages->processes.count = count;
    pfl_runtime_binaries_trim(&languages->runtimes, KEPT_RUNTIME_BINARIES);

    pthread_mutex_lock(&languages->lock);
    if (languages->published.lines.entries.count != languages->notices.lines.entries.count)
        pfl_notices_add_all(&languages->published, &languages->notices);
    pthread_mutex_unlock(&languages->lock);
}

void pfl_languages_explain(struct pfl_languages *languages, struct pfl_notices *notices)
{
    pthread_mutex_lock(&languages->lock);
    pfl_notices_add_all(notices, &languages->published);
    pthread_mutex_unlock(&languages->lock);
}

int pfl_languages_init(struct pfl_languages *languages, struct pfl_tracker *tracker)
{
    languages->tracker = tracker;
    languages->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (unsigned i = 0; i < PFL_LANGUAGE_NUMBERS; i++) {
        languages->tables[i] =
            (struct pfl_frame_table){.language = i, .lock = PTHREAD_MUTEX_INITIALIZER};
        if (!pfl_language_table[i].binary)
            continue;
        struct pfl_binary *binary =
            pfl_binaries_get(&tracker->binaries, pfl_language_table[i].binary, NULL);
        if (!binary)
            return -ENOMEM;
        binary->frame_table = &languages->tables[i];
        languages->binaries[i] = pfl_binary_hold(binary);
    }
    return 0;
}

void pfl_languages_free(struct pfl_languages *languages)
{
    pfl_vector_each (process, &languages->processes)
        free_process(*process);
    pfl_vector_free(&languages->processes);
    pfl_runtime_binaries_trim(&languages->runtimes, 0);
    pfl_vector_free(&languages->runtimes);
    for (size_t i = 0; i < PFL_LANGUAGE_NUMBERS; i++) {
        pfl_binary_release(languages->binaries[i]);
        pfl_frame_table_free(&languages->tables[i]);
    }
    if (languages->splice)
        pfl_vector_free(&languages->splice->edits);
    free(languages->splice);
    pfl_vector_free(&languages->visited);
    pfl_vector_free(&languages->thread_names);
    pfl_list_copier_free(&languages->copier);
    pfl_notices_free(&languages->notices);
    pfl_notices_free(&languages->published);
}
