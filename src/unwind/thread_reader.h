/* Reads the memory of a running thread. Tests replace the reader with a scripted one. */
#ifndef PFL_UNWIND_THREAD_READER_H
#define PFL_UNWIND_THREAD_READER_H

#include <stdint.h>
#include <sys/types.h>

enum {
    PFL_MOST_READ_RANGES = 16,
};

struct pfl_read_range {
    uint64_t address;
    size_t size;
};

struct pfl_thread_reader {
    /*
     * Copies the ranges to `into`, one after the other, and stops at the first unmapped byte.
     * Returns the number of bytes copied, or a negative errno.
     */
    ssize_t (*read)(void *context, pid_t tid, const struct pfl_read_range *ranges, size_t count,
                    void *into);
    void *context;
};

/* The reader that uses process_vm_readv(). */
extern const struct pfl_thread_reader pfl_system_thread_reader;

static inline ssize_t pfl_thread_read(const struct pfl_thread_reader *reader, pid_t tid,
                                      uint64_t address, size_t size, void *into)
{
    return reader->read(reader->context, tid, &(struct pfl_read_range){address, size}, 1, into);
}

#endif
