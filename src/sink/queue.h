/*
 * The sink that carries samples to another thread, in order of time, and gives them to a sink
 * there. So a slow look-up of names never holds up the rings. A waiting sample holds its binaries.
 */
#ifndef PFL_SINK_QUEUE_H
#define PFL_SINK_QUEUE_H

#include "codec/demux.h"
#include "codec/order.h"
#include "sink/encoder.h"
#include "sink/process_labels.h"
#include "sink/sink.h"

/* For a record that is no sample, the sample is all zeros. */
struct pfl_queued {
    size_t size;
    uint64_t time;
    uint64_t born; /* of a sample's address space */
    struct pfl_sample sample;
    char comm[PFL_COMM_SIZE];
    const struct pfl_frame_run *runs;
    size_t run_count;
    struct pfl_cursor offsets; /* of the frames, as ULEB128 */
    uint64_t record[];         /* encoded; the runs, the offsets and the labels follow it */
};

typedef PFL_VECTOR(struct pfl_queued *) pfl_queued_list;

/* It takes NULL. */
void pfl_queued_free(struct pfl_queued *item);

/* Starts as all zeros, and needs freeing after a failure too. Failures are negative errnos. */
struct pfl_queue_sink {
    /* The recording thread's. */
    struct pfl_sink sink;
    struct pfl_encoder *encoder;
    bool adds_labels;
    bool keeps_all; /* that a file needs: every record, and command lines */
    struct pfl_process_labels labels;
    struct pfl_buffer packed;
    struct pfl_order order;
    uint64_t settled_time, settled_at;

    pthread_mutex_t lock; /* of this group */
    pfl_queued_list inbox;
    size_t inbox_bytes;
    uint64_t dropped; /* samples that did not fit */
    uint64_t inbox_until;
    bool has_ended;
    int ready_fd; /* polls readable while there may be something to fetch */

    /* The reading thread's. */
    pfl_queued_list fetched;
    size_t next;
    uint64_t fetched_drops;
    uint64_t until; /* all that happened before this time has been fetched */
    bool is_at_end;
    struct pfl_demux demux;
    struct pfl_code_address frames[PFL_DEEPEST_STACK];
};

/* The encoder has all its events, and must outlive the queue. */
int pfl_queue_sink_begin(struct pfl_queue_sink *queue, struct pfl_encoder *encoder);
void pfl_queue_sink_free(struct pfl_queue_sink *queue);

/* Frees what was fetched. */
void pfl_queue_sink_release(struct pfl_queue_sink *queue);

/* Does that, and fetches all that is ready now. */
void pfl_queue_sink_fetch(struct pfl_queue_sink *queue);

/* Gives the next of those to `sink` and returns 1, or 0 after the last. */
int pfl_queue_sink_pass_on(struct pfl_queue_sink *queue, struct pfl_sink *sink);

/* Instead of that: the next of those, for the caller to keep and free; or NULL after the last. */
struct pfl_queued *pfl_queue_sink_take(struct pfl_queue_sink *queue);

/* Decodes such an item, and completes its sample. Both last until the next call. */
int pfl_queue_sink_unpack(struct pfl_queue_sink *queue, struct pfl_queued *item,
                          struct perflet_record **record);

#endif
