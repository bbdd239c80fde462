/* Where an exporter delivers. Each kind of address has a row in the table in exporter.c. */
#ifndef PFL_DELIVERY_DESTINATION_H
#define PFL_DELIVERY_DESTINATION_H

#include "store/batch.h"
#include "store/http.h"

enum {
    PFL_MOST_KNOWN_IDS = 1 << 17,
};

/* The exporter sets the first group. After opening, only its thread uses it. */
struct pfl_destination {
    struct pfl_store_address address;
    struct pfl_http *http; /* NULL for a directory */
    uint64_t most_bytes;   /* of a directory */
    uint32_t keep;         /* seconds */

    /* The stacks and frames that it has. They are good for batches from `start` up to `end`. */
    struct pfl_map known;
    uint32_t start, end;

    int segment_fd; /* or -1 */
    uint64_t segment_size;

    uint64_t pushed_batch; /* whose first so many requests have been accepted */
    size_t pushed_parts;
};

/*
 * `may_be_there` unless this is surely the first try for the batch. After -EBADMSG the batch is
 * discarded, and after any other failure it is tried again.
 */
typedef int pfl_deliverer(struct pfl_destination *destination, const struct pfl_store_batch *batch,
                          bool may_be_there, struct perflet_error *error);

pfl_deliverer pfl_deliver_to_directory, pfl_deliver_to_clickhouse, pfl_deliver_to_pyroscope,
    pfl_deliver_to_otlp;

/* Whether `known` is good for a batch of that time. */
static inline bool pfl_destination_knows(const struct pfl_destination *destination, uint32_t time)
{
    return time >= destination->start && time < destination->end &&
           destination->known.count < PFL_MOST_KNOWN_IDS;
}

#endif
