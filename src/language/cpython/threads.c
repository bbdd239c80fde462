/*
 * The evaluator always has its thread state at hand, so we look for it among the words of the
 * sample. Unlike the interpreter's list of threads, that needs no thread ids, which versions before
 * 3.11 lack and containers translate.
 */
#include "language/cpython/threads.h"

#include "base/clock.h"

#define SEARCH_PAUSE (2 * PFL_MILLISECOND)

enum {
    MOST_THREADS = 4096, /* then all are forgotten, since most have ended */
    MOST_FAILURES = 16,
    LONGEST_PAUSES = 100,
    NEAR_IN_STACK = 1 << 18,
};

void pfl_python_threads_free(struct pfl_map *threads)
{
    size_t position = 0;
    for (void *thread; (thread = pfl_map_next_pointer(threads, &position));)
        free(thread);
    pfl_map_free(threads);
}

struct pfl_python_thread *pfl_python_threads_get(struct pfl_map *threads, uint32_t tid)
{
    struct pfl_python_thread *thread = pfl_map_get_pointer(threads, tid);
    if (thread)
        return thread;
    if (threads->count == MOST_THREADS)
        pfl_python_threads_free(threads);
    thread = calloc(1, sizeof *thread);
    if (thread && pfl_map_set_pointer(threads, tid, thread))
        return thread;
    free(thread);
    return NULL;
}

static bool has_word(const struct pfl_python_activation *activation, uint64_t word)
{
    for (size_t i = 0; i < activation->count; i++)
        if (activation->words[i] == word)
            return true;
    return false;
}

static bool is_near(const struct pfl_python_activation *activation, uint64_t address)
{
    return address - activation->sp + NEAR_IN_STACK < 2 * (uint64_t)NEAR_IN_STACK;
}

static bool is_of_same_thread(const struct pfl_python_frames *frames,
                              const struct pfl_python_activation *activation)
{
    if (frames->c_address)
        return is_near(activation, frames->c_address);
    for (size_t i = 0; i < frames->count; i++)
        if (has_word(activation, frames->items[i].address))
            return true;
    return false;
}

static bool read_state(struct pfl_python_thread *thread, struct pfl_python_codes *codes,
                       struct pfl_python_reading *reading, uint64_t state)
{
    pfl_snapshot_take(&reading->snapshot, codes->heap.process, &thread->plan);
    return pfl_python_frames_read(&reading->frames, codes, &reading->snapshot, state);
}

/* A thread state begins with its neighbours in a list, and its interpreter, which has it too. */
static bool may_be_state(const struct pfl_python_codes *codes, uint64_t address)
{
    uint64_t start[3];
    if (!pfl_python_may_point(address) ||
        !pfl_language_read(codes->heap.process, address, sizeof start, start) ||
        !pfl_python_may_point(start[2]))
        return false;
    return (!start[0] || pfl_language_read_word(codes->heap.process, start[0] + 8) == address) &&
           (!start[1] || pfl_language_read_word(codes->heap.process, start[1]) == address);
}

static bool find_state(struct pfl_python_thread *thread, struct pfl_python_codes *codes,
                       const struct pfl_python_activation *activation,
                       struct pfl_python_reading *reading)
{
    for (size_t i = 0; i < activation->count; i++) {
        size_t place = (reading->state_place + i) % activation->count;
        uint64_t word = activation->words[place];
        thread->plan.count = 0;
        if (may_be_state(codes, word) && read_state(thread, codes, reading, word) &&
            is_of_same_thread(&reading->frames, activation)) {
            thread->state = word;
            reading->state_place = place;
            pfl_python_frames_watch(&codes->heap, word);
            return true;
        }
    }
    return false;
}

bool pfl_python_thread_read(struct pfl_python_thread *thread, struct pfl_python_codes *codes,
                            const struct pfl_python_activation *activation,
                            struct pfl_python_reading *reading)
{
    /* A thread of C code gets a new state for each of its calls into Python. */
    bool is_known =
        thread->state && thread->failures < MOST_FAILURES && has_word(activation, thread->state);
    bool is_read = false;
    if (!is_known && codes->now >= thread->next_search) {
        is_read = find_state(thread, codes, activation, reading);
        thread->next_search =
            is_read ? 0 : codes->now + SEARCH_PAUSE * PFL_MIN(thread->failures, LONGEST_PAUSES);
    }
    if (!is_read && thread->state)
        is_read = read_state(thread, codes, reading, thread->state);
    thread->failures = is_read ? 0 : thread->failures + 1;
    return is_read;
}
