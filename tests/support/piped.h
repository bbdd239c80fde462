/* Makes up recordings in perf's pipe form, with one event, byte by byte as perf's sources say. */
#ifndef TESTS_SUPPORT_PIPED_H
#define TESTS_SUPPORT_PIPED_H

#include "test.h"

#include "base/buffer.h"

#include <perflet/record.h>

struct piped {
    struct pfl_buffer bytes;
    struct perflet_codec *codec;
    size_t header_size; /* up to the first of the kernel's records */
};

/* The event has an address, a thread and a time, and whatever `attr` adds. */
struct piped piped_begin(union perflet_attr attr);

void piped_add(struct piped *piped, const struct perflet_record *record);
void piped_add_sample(struct piped *piped, uint64_t time, uint64_t ip);
void piped_add_raw(struct pfl_buffer *bytes, uint32_t type, const void *body, size_t size);
#define piped_end_round(piped) piped_add_raw(&(piped)->bytes, 68, NULL, 0)

/* Writes the file, and frees the rest. */
void piped_finish(struct piped *piped, const char *path);

#endif
