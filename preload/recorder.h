/* The target's end of derived/heap/protocol.h. Nothing here allocates, locks or changes errno. */
#ifndef PRELOAD_RECORDER_H
#define PRELOAD_RECORDER_H

#include "derived/heap/protocol.h"

#include <stdbool.h>
#include <stddef.h>

/* The sampling interval, or 0 if no recorder can be reached. */
size_t recorder_connect(void);
void recorder_tell(enum pfl_heap_message_kind kind);

/* Raises a sample. Returns the block's number, or 0 if the recorder is not listening. */
uint32_t recorder_tell_block(uint64_t bytes, bool is_large);
void recorder_tell_free(uint32_t block);

#endif
