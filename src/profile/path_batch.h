/* Paths that are collected to be found in a profile's tree together, perhaps by another thread. */
#ifndef PFL_PROFILE_PATH_BATCH_H
#define PFL_PROFILE_PATH_BATCH_H

#include "profile/node_index.h"

#include <pthread.h>

/* Starts as all zeros, which has no room. */
struct pfl_path_batch {
    PFL_VECTOR(struct pfl_node_path) paths;
    PFL_VECTOR(uint32_t) locations; /* of them all */

    struct pfl_node_index *index;
    struct perflet_profile *profile;
    bool has_thread;
    pthread_t thread;
    int result;
};

void pfl_path_batch_free(struct pfl_path_batch *batch);

/* Empties it, and makes room for about `count` paths, and one of any depth. 0 or -ENOMEM. */
int pfl_path_batch_reset(struct pfl_path_batch *batch, size_t count);

static inline bool pfl_path_batch_has_room(const struct pfl_path_batch *batch, size_t depth)
{
    return batch->paths.count < batch->paths.capacity &&
           batch->locations.count + depth <= batch->locations.capacity;
}

/* Adds a path for which it has room. The caller fills in the locations that this returns. */
static inline uint32_t *pfl_path_batch_add(struct pfl_path_batch *batch, size_t depth)
{
    uint32_t *locations = batch->locations.items + batch->locations.count;
    batch->locations.count += depth;
    batch->paths.items[batch->paths.count++] =
        (struct pfl_node_path){locations, (uint32_t)depth, 0};
    return locations;
}

/*
 * Sets the nodes of the paths. If another thread does that, it has the batch, the index and the
 * profile's nodes to itself until pfl_path_batch_wait(), which returns 0 or -ENOMEM.
 */
void pfl_path_batch_start(struct pfl_path_batch *batch, struct pfl_node_index *index,
                          struct perflet_profile *profile, bool wants_thread);
int pfl_path_batch_wait(struct pfl_path_batch *batch);

#endif
