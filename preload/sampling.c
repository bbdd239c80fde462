#include "sampling.h"

#include "base/clock.h"
#include "recorder.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

__thread size_t sampling_distance;
size_t sampling_interval; /* SIZE_MAX without a recorder, and 0 until that is known */

static __thread size_t rest_of_interval; /* after the chosen byte */
static __thread uint64_t random_state;

/* Other libraries' constructors allocate before ours runs, but there is only one thread by then. */
static bool connect_once(void)
{
    if (!sampling_interval && environ) {
        sampling_interval = SIZE_MAX;
        sampling_interval = recorder_connect() ?: SIZE_MAX;
    }
    return sampling_interval && sampling_interval != SIZE_MAX;
}

static void begin_child(void)
{
    blocks_disown();
    sampling_distance = 0; /* or all children would choose the same bytes */
}

/* Its address would not tell: a program that takes it gets a stub of its own. */
static bool is_malloc_ours(void)
{
    sampling_distance = 0;
    free(malloc(0)); // NOLINT(clang-analyzer-optin.portability.UnixAPI): it must weigh nothing
    return sampling_distance;
}

__attribute__((constructor)) static void begin(void)
{
    if (!connect_once())
        return;
    pthread_atfork(NULL, NULL, begin_child);
    if (!is_malloc_ours())
        recorder_tell(PFL_HEAP_BYPASSED);
}

static uint64_t next_random(void)
{
    uint64_t value = random_state += 0x9e3779b97f4a7c15;
    for (int i = 0; i < 2; i++)
        value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
    return value ^ value >> 32;
}

static void choose_next_byte(void)
{
    size_t offset = (size_t)(next_random() % sampling_interval);
    sampling_distance = rest_of_interval + offset + 1;
    rest_of_interval = sampling_interval - offset - 1;
}

/* The bytes that a block stands for, or 0 if it has no chosen byte. */
static uint64_t weigh(size_t size)
{
    if (!sampling_distance) {
        random_state = pfl_now() ^ (uint64_t)(uintptr_t)&random_state << 20;
        rest_of_interval = 0;
        choose_next_byte();
    }
    if (size >= sampling_interval)
        return size;
    uint64_t bytes = 0;
    for (; size >= sampling_distance; bytes += sampling_interval) {
        size -= sampling_distance;
        choose_next_byte();
    }
    sampling_distance -= size;
    return bytes;
}

void *sampling_take(void *block, size_t size)
{
    if (!connect_once()) {
        sampling_distance = sampling_interval;
        return block;
    }
    uint64_t bytes = block ? weigh(size) : 0;
    if (!bytes)
        return block;
    sampling_forget(
        block); /* an earlier one there may have been freed by a call that is not ours */
    uint32_t number = recorder_tell_block(bytes, size >= sampling_interval);
    if (number && !blocks_add(block, number))
        recorder_tell_free(number);
    return block;
}

void sampling_forget(const void *block)
{
    uint32_t number = blocks_remove(block);
    if (number)
        recorder_tell_free(number);
}
