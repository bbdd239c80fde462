/*
 * Batches that wait for delivery: a file for each, or memory while no file can be written.
 * Exporters may share the directory. Whoever delivers or discards a file holds its lock meanwhile.
 * One thread adds, and one takes.
 */
#ifndef PFL_DELIVERY_SPOOL_H
#define PFL_DELIVERY_SPOOL_H

#include "base/file.h"
#include "store/batch.h"

#include <limits.h>
#include <pthread.h>

/* Starts as all zeros but for the first two. */
struct pfl_spool {
    const char *directory; /* or NULL for memory alone */
    uint64_t most_bytes;   /* of the directory */

    pthread_mutex_t lock;                  /* of this group */
    PFL_VECTOR(struct pfl_buffer) waiting; /* in memory, the oldest first */
    size_t waiting_bytes;
    bool is_memory_taken; /* one of those is with the taker */

    /* The taker's list of files. */
    pfl_file_names names;
    size_t next_name;
    struct pfl_arena arena;
};

struct pfl_spooled {
    struct pfl_store_batch batch;
    bool is_damaged;
    struct pfl_buffer bytes;
    int fd; /* -1 for one in memory */
    char path[PATH_MAX];
};

int pfl_spool_open(struct pfl_spool *spool, struct perflet_error *error);
void pfl_spool_close(struct pfl_spool *spool);

/* Discards the oldest batches until one of `size` bytes fits, and adds what they weighed. */
void pfl_spool_make_room(struct pfl_spool *spool, size_t size, struct pfl_tally *discarded);

/* Takes over a packed batch. Returns 0, or why it is only in memory. */
int pfl_spool_add(struct pfl_spool *spool, struct pfl_buffer packed);

/* Moves what it can from memory to files. Returns 0, or why some are still there. */
int pfl_spool_save(struct pfl_spool *spool);

/* Takes the next batch, which must then be settled. False at the end, after which it starts over.
 */
bool pfl_spool_take(struct pfl_spool *spool, struct pfl_spooled *taken);

/* Deletes it; or else puts it back, and starts over. */
void pfl_spool_settle(struct pfl_spool *spool, struct pfl_spooled *taken, bool deletes);

#endif
