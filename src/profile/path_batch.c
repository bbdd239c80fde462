#include "profile/path_batch.h"

#include "base/thread.h"

#include <errno.h>

enum {
    USUAL_DEPTH = 32,
};

void pfl_path_batch_free(struct pfl_path_batch *batch)
{
    pfl_path_batch_wait(batch);
    pfl_vector_free(&batch->paths);
    pfl_vector_free(&batch->locations);
}

int pfl_path_batch_reset(struct pfl_path_batch *batch, size_t count)
{
    size_t locations = PFL_MAX(count * USUAL_DEPTH, PFL_DEEPEST_STACK);
    batch->paths.count = batch->locations.count = 0;
    return pfl_vector_reserve(&batch->paths, count) &&
                   pfl_vector_reserve(&batch->locations, locations)
               ? 0
               : -ENOMEM;
}

static void *find_nodes(void *argument)
{
    struct pfl_path_batch *batch = argument;
    batch->result =
        pfl_node_index_intern(batch->index, batch->profile, batch->paths.items, batch->paths.count);
    return NULL;
}

void pfl_path_batch_start(struct pfl_path_batch *batch, struct pfl_node_index *index,
                          struct perflet_profile *profile, bool wants_thread)
{
    batch->index = index;
    batch->profile = profile;
    batch->has_thread = wants_thread && pfl_thread_start(&batch->thread, find_nodes, batch) == 0;
    if (!batch->has_thread)
        find_nodes(batch);
}

int pfl_path_batch_wait(struct pfl_path_batch *batch)
{
    if (batch->has_thread)
        pthread_join(batch->thread, NULL);
    batch->has_thread = false;
    return batch->result;
}
