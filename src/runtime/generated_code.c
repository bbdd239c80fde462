#include "runtime/generated_code.h"

#include "base/clock.h"
#include "base/file.h"
#include "binary/java_name.h"

#include <errno.h>

#define LOOK_EVERY (5 * PFL_MILLISECOND)

enum {
    LARGEST_READ_AT_EXIT = 8 << 20, /* reading more would keep the rings waiting for too long */
};

struct pfl_generated_code {
    struct pfl_binary *parent; /* of the fork, held; or NULL */
    pthread_mutex_t lock;      /* of the rest */
    struct pfl_process_files process;
    void *states[PFL_RUNTIME_COUNT]; /* NULL where a runtime is not attached */
    struct pfl_code_map map;
    uint64_t last_look, last_read; /* 0 for never */
    bool is_final;                 /* nothing more will be read */
};

static void detach_all(struct pfl_generated_code *code)
{
    for (size_t i = 0; i < PFL_RUNTIME_COUNT; i++) {
        if (code->states[i])
            pfl_runtimes[i]->detach(code->states[i]);
        code->states[i] = NULL;
    }
    pfl_file_close(&code->process.tmp_fd);
    pfl_file_close(&code->process.held_fd);
    code->is_final = true;
}

static void free_code(struct pfl_generated_code *code)
{
    detach_all(code);
    pfl_binary_release(code->parent);
    pfl_notices_free(&code->process.notices);
    pfl_code_map_free(&code->map);
    free(code);
}

struct pfl_binary *pfl_generated_get(struct pfl_binaries *binaries, uint32_t pid, uint64_t born)
{
    struct pfl_binary *binary = pfl_binaries_get(
        binaries, PFL_ANONYMOUS_PATH, &(struct pfl_identity){.inode = pid, .generation = born});
    if (!binary || binary->generated)
        return binary;
    binary->free_generated = free_code;
    binary->generated = malloc(sizeof *binary->generated);
    if (!binary->generated)
        return NULL;
    *binary->generated = (struct pfl_generated_code){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .process = {pid, born, binary->paths->root ?: "", .inner_pid = pid, .tmp_fd = -1,
                    .held_fd = -1},
    };
    return binary;
}

static enum pfl_recognition recognition_by(size_t runtime, const struct pfl_binary *mapped)
{
    return pfl_runtimes[runtime]->recognise ? pfl_runtimes[runtime]->recognise(mapped)
                                            : PFL_UNRECOGNISED;
}

enum pfl_recognition pfl_generated_recognise(const struct pfl_binary *mapped)
{
    enum pfl_recognition most = PFL_UNRECOGNISED;
    for (size_t i = 0; i < PFL_RUNTIME_COUNT; i++) {
        enum pfl_recognition recognition = recognition_by(i, mapped);
        most = PFL_MAX(most, recognition);
    }
    return most;
}

int pfl_generated_attach(struct pfl_binary *binary, const struct pfl_binary *mapped)
{
    /* Only the tracker's thread attaches and detaches, so it can look without the lock. */
    struct pfl_generated_code *code = binary->generated;
    for (size_t i = 0; i < PFL_RUNTIME_COUNT; i++) {
        if (code->states[i] || code->is_final || !recognition_by(i, mapped))
            continue;
        void *state = pfl_runtimes[i]->attach(mapped);
        if (!state)
            return -ENOMEM;
        pthread_mutex_lock(&code->lock);
        code->states[i] = state;
        code->last_read = 0;
        pthread_mutex_unlock(&code->lock);
    }
    return 0;
}

int pfl_generated_inherit(struct pfl_binary *binary, struct pfl_binary *parent,
                          const struct pfl_binary *anonymous)
{
    /* The order of birth keeps a damaged file from making a circle. */
    if (!binary->generated->parent && binary->identity.generation > parent->identity.generation)
        binary->generated->parent = pfl_binary_hold(parent);
    return pfl_generated_attach(binary, anonymous);
}

void pfl_generated_watch(struct pfl_binary *binary)
{
    struct pfl_generated_code *code = binary->generated;
    uint64_t now = pfl_now();
    if (now - code->last_look < LOOK_EVERY || code->is_final ||
        pthread_mutex_trylock(&code->lock) != 0)
        return;
    if (!code->process.was_seen)
        pfl_process_files_meet(&code->process);
    code->last_look = now;
    for (size_t i = 0; i < PFL_RUNTIME_COUNT; i++)
        if (code->states[i])
            pfl_runtimes[i]->watch(code->states[i], &code->process, now);
    pthread_mutex_unlock(&code->lock);
}

/* The caller has the lock. The files of a process that was not seen alive are read once. */
static int read_up_to(struct pfl_generated_code *code, uint64_t time)
{
    if (code->is_final || (code->last_read && (time < code->last_read || !code->process.was_seen)))
        return 0;
    code->last_read = pfl_now();
    int result = 0;
    for (size_t i = 0; result == 0 && i < PFL_RUNTIME_COUNT; i++)
        if (code->states[i])
            result = pfl_runtimes[i]->read(code->states[i], &code->process, &code->map);
    if (result > 0)
        result = pfl_code_map_index(&code->map);
    if (code->map.is_ambiguous && !code->process.was_seen)
        pfl_notices_add(&code->process.notices,
                        "process %u put different JIT code at one address, and its map does not "
                        "say when: the last name is used",
                        code->process.pid);
    return result;
}

/* Descriptors keep a dead process's files within reach. Reading them now lets those go. */
int pfl_generated_end(struct pfl_binary *binary)
{
    struct pfl_generated_code *code = binary->generated;
    if (pthread_mutex_trylock(&code->lock) != 0)
        return 0;
    struct stat held = {0};
    int result = 0;
    if (code->process.held_fd >= 0
            ? fstat(code->process.held_fd, &held) == 0 && held.st_size <= LARGEST_READ_AT_EXIT
            : code->process.tmp_fd >= 0) {
        result = read_up_to(code, UINT64_MAX);
        detach_all(code);
    }
    pthread_mutex_unlock(&code->lock);
    return result;
}

int pfl_generated_update(struct pfl_binary *binary, uint64_t time)
{
    int has_reuses = 0;
    for (; binary; binary = binary->generated->parent) {
        struct pfl_generated_code *code = binary->generated;
        pthread_mutex_lock(&code->lock);
        /* Stored names are complete as they are; late files are for the provider to read. */
        int result = code->map.has_stored_reuses ? 0 : read_up_to(code, time);
        has_reuses |= code->map.reuses.count > 0;
        pthread_mutex_unlock(&code->lock);
        if (result < 0)
            return result;
        time = PFL_MIN(time, binary->identity.generation);
    }
    return has_reuses;
}

struct pfl_binary *pfl_generated_locate(struct pfl_binary *binary, uint64_t *address,
                                        struct pfl_validity *validity)
{
    struct pfl_validity at_fork = {0};
    for (struct pfl_binary *each = binary; each; each = each->generated->parent) {
        pthread_mutex_lock(&each->generated->lock);
        bool is_reused = pfl_code_map_locate(&each->generated->map, address, validity);
        pthread_mutex_unlock(&each->generated->lock);
        if (is_reused)
            return each;
        at_fork.time = each->identity.generation;
        validity = &at_fork;
    }
    return binary;
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct pfl_code_range *a = left;
    const struct pfl_code_range *b = right;
    return a->time != b->time ? PFL_COMPARE(a->time, b->time) : PFL_COMPARE(a->offset, b->offset);
}

void pfl_generated_save(struct pfl_binary *binary, struct pfl_buffer *out)
{
    pfl_code_ranges reuses = {0};
    pthread_mutex_lock(&binary->generated->lock);
    pfl_vector_each (reuse, &binary->generated->map.reuses)
        out->failed |= !pfl_vector_push(&reuses, *reuse);
    pthread_mutex_unlock(&binary->generated->lock);
    pfl_vector_sort(&reuses, compare_arrivals);
    pfl_vector_each (reuse, &reuses) {
        pfl_buffer_uleb(out, reuse->time);
        pfl_buffer_uleb(out, reuse->start);
        pfl_buffer_uleb(out, reuse->size);
        pfl_buffer_uleb(out, reuse->offset);
    }
    pfl_vector_free(&reuses);
}

int pfl_generated_restore(struct pfl_binary *binary, struct pfl_cursor saved, time_t end)
{
    struct pfl_generated_code *code = binary->generated;
    code->map.has_stored_reuses = true;
    code->process.oldest = end;
    code->is_final = !end;
    while (pfl_cursor_left(&saved)) {
        struct pfl_code_range reuse = {.time = pfl_cursor_uleb(&saved)};
        reuse.start = pfl_cursor_uleb(&saved);
        reuse.size = pfl_cursor_uleb(&saved);
        reuse.offset = pfl_cursor_uleb(&saved);
        if (!pfl_vector_push(&code->map.reuses, reuse))
            return -ENOMEM;
    }
    return saved.failed ? -EBADMSG : pfl_code_map_index(&code->map);
}

/* A file that came after the recording is the recorded process's unless the pid was used again. */
static bool knows_more(const struct pfl_subject *subject, bool has_stored_names)
{
    struct pfl_generated_code *code = subject->binary->generated;
    if (!code || has_stored_names || code->is_final)
        return false;
    time_t end = code->process.oldest;
    time_t started = *code->process.root ? 0 : pfl_process_start_time(code->process.pid);
    if (started > end + 1)
        return false;

    pthread_mutex_lock(&code->lock);
    if (started)
        pfl_process_files_meet(&code->process);
    code->process.oldest = end;
    bool has_names = read_up_to(code, UINT64_MAX) == 0 && code->map.functions.count;
    code->is_final = true;
    pthread_mutex_unlock(&code->lock);
    return has_names;
}

static int open_names(const struct pfl_subject *subject, void **state)
{
    if (!subject->binary->generated)
        return 0;
    *state = (void *)subject;
    int result = pfl_generated_update(subject->binary, 0);
    return PFL_MIN(result, 0);
}

/* A JVMTI agent writes Java's names as the virtual machine has them. False without memory. */
static bool set_name(struct perflet_frame *frame, const char *given, struct pfl_pool *strings)
{
    struct pfl_buffer name = {0};
    struct pfl_buffer parameters = {0};
    bool is_java = pfl_java_name(given, &name, &parameters) && !name.failed && !parameters.failed;
    frame->function = pfl_pool_string(strings, is_java ? (char *)name.bytes : given);
    frame->signature = is_java ? pfl_pool_string(strings, (char *)parameters.bytes) : NULL;
    pfl_buffer_free(&name);
    pfl_buffer_free(&parameters);
    return frame->function;
}

/* The caller has the lock. */
static int find_own(const struct pfl_subject *subject, const struct pfl_generated_code *code,
                    uint64_t offset, uint64_t latest, pfl_frame_list *frames)
{
    struct perflet_frame frame = {0};
    const struct pfl_code_range *function =
        pfl_code_map_find(&code->map, offset, &frame.function_offset);
    pfl_notices_add_all(subject->notices, &code->process.notices);
    if (!function || function->time > latest)
        return 0;
    if (code->map.has_stored_reuses)
        pfl_notices_add(subject->notices,
                        "JIT names of process %u are from after the recording: code that it "
                        "replaced meanwhile has its successor's name",
                        code->process.pid);
    return set_name(&frame, function->name, subject->strings) && pfl_vector_push(frames, frame)
               ? 0
               : -ENOMEM;
}

static int find(void *state, uint64_t offset, pfl_frame_list *frames)
{
    const struct pfl_subject *subject = state;
    uint64_t latest = UINT64_MAX;
    int result = 0;
    for (const struct pfl_binary *binary = subject->binary; binary && !result && !frames->count;
         binary = binary->generated->parent) {
        pthread_mutex_lock(&binary->generated->lock);
        result = find_own(subject, binary->generated, offset, latest, frames);
        pthread_mutex_unlock(&binary->generated->lock);
        latest = binary->identity.generation;
    }
    return result;
}

const struct pfl_provider pfl_generated_provider = {
    .open = open_names, .find = find, .knows_more = knows_more};
