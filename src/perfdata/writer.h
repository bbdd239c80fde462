/*
 * Writes a perf.data file. Until it is finished its header gives the data a size of 0, which tells
 * a reader to take records up to the end. Failures are negative errnos.
 */
#ifndef PFL_PERFDATA_WRITER_H
#define PFL_PERFDATA_WRITER_H

#include "base/buffer.h"
#include "base/pool.h"
#include "perfdata/format.h"

#include <perflet/record.h>

/* Starts as all zeros. What it is given must outlive it. */
struct pfl_writer {
    int fd;
    bool is_pipe;
    const struct perflet_event *events;
    size_t event_count;
    struct pfl_file_header header;
    struct pfl_buffer pending;
    uint64_t offset;                /* where the pending bytes go */
    struct ZSTD_CCtx_s *compressor; /* or NULL */
    uint64_t uncompressed;          /* bytes that went into it */
    struct pfl_pool build_ids;      /* the entries of that feature */
};

int pfl_writer_begin(struct pfl_writer *writer, int fd, const struct perflet_event *events,
                     size_t event_count);

/*
 * The same for perf's pipe format, which has the events and features in records at its start.
 * Nothing can follow its records, so pfl_writer_append() does nothing.
 */
int pfl_writer_begin_pipe(struct pfl_writer *writer, int fd, const struct perflet_event *events,
                          size_t event_count, char *const *command_line, bool compresses);
void pfl_writer_free(struct pfl_writer *writer);

/* Gives an event its name among the records, so that an unfinished file has it too. */
int pfl_writer_name_event(struct pfl_writer *writer, size_t event);

/* Compresses the records that are added from now on. */
int pfl_writer_compress(struct pfl_writer *writer);

int pfl_writer_add(struct pfl_writer *writer, const struct perf_event_header *record);

/* Writes out the records so far, and marks that no later round goes back before them. */
int pfl_writer_end_round(struct pfl_writer *writer);

/* Lists a binary, or with PFL_KERNEL_MAPPING for its path the kernel, unless the id is empty. */
int pfl_writer_add_build_id(struct pfl_writer *writer, const char *path, struct perflet_bytes id);

/* Adds perf's feature sections and completes the header. `command_line` may be NULL. */
int pfl_writer_finish(struct pfl_writer *writer, char *const *command_line);

/* Appends bytes to a finished file; they start at `offset`. */
int pfl_writer_append(struct pfl_writer *writer, const struct pfl_buffer *bytes);

#endif
