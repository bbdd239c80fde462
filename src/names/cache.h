/*
 * The one way from a binary and an offset to frames. It keeps a resolver for each binary, and names
 * offsets one by one, or many at once on several threads. One thread uses it. Failures are -ENOMEM.
 */
#ifndef PFL_NAMES_CACHE_H
#define PFL_NAMES_CACHE_H

#include "names/resolver.h"

#include <semaphore.h>

enum {
    PFL_MOST_EARLY_BINARIES = 12,
};

struct pfl_name_entry {
    struct pfl_resolver *resolver;
    PFL_VECTOR(uint64_t) wanted;    /* offsets */
    uint64_t last_round, last_time; /* of its last use */
    bool is_prepared;               /* its resolver has the image, and the cache's settings */
    pthread_mutex_t lock;           /* of the resolver and the result, while other threads work */
    int result;
    size_t notices_told;
};

/* Starts as all zeros but for the first group. It must not move. */
struct pfl_name_cache {
    const struct pfl_kernel *kernel; /* is read when the kernel's names are first needed */
    bool skips_lines, skips_inlined;
    /* Another thread owns the binaries and opens them. Their tables stay open, for the next time.
     */
    bool is_beside_recorder;

    PFL_VECTOR(struct pfl_name_entry *) entries; /* by the binary's index, with gaps of NULL */
    uint64_t round;
    size_t next_entry; /* taken atomically by the threads that name */

    /* A thread reads the tables of the first binaries while offsets are still being collected. */
    struct pfl_name_entry *early[PFL_MOST_EARLY_BINARIES + 1]; /* ends with NULL */
    size_t early_count;
    sem_t offers;
    pthread_t early_thread;
};

/* It must go before the binaries do. */
void pfl_name_cache_free(struct pfl_name_cache *cache);

/* The binary's entry, added if it is new. NULL without memory. */
struct pfl_name_entry *pfl_name_cache_entry(struct pfl_name_cache *cache,
                                            struct pfl_binary *binary);

/* The innermost frame, which lives as long as the entry's table. NULL without memory. */
const struct perflet_frame *pfl_name_cache_look_up(struct pfl_name_cache *cache,
                                                   struct pfl_binary *binary, uint64_t offset);

/*
 * To name many: want each, and then name them all; their frames are then in the entries' tables.
 * With `looks_ahead`, reading the binary's tables may begin at once, on another thread.
 */
int pfl_name_cache_want(struct pfl_name_cache *cache, struct pfl_binary *binary, uint64_t offset,
                        bool looks_ahead);
int pfl_name_cache_name_wanted(struct pfl_name_cache *cache);

/* Adds the notices about one binary that are new since the last call. */
void pfl_name_cache_explain_binary(struct pfl_name_cache *cache, const struct pfl_binary *binary,
                                   struct pfl_notices *notices);

/* Adds the notices about the binaries that were used since the last trim. */
void pfl_name_cache_explain(const struct pfl_name_cache *cache, struct pfl_notices *notices);

/* Keeps memory bounded: drops old entries among those not used since the last call. */
void pfl_name_cache_trim(struct pfl_name_cache *cache);

#endif
