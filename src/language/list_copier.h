/*
 * Copies a runtime's linked list of frames at the instant of each sample, where BPF is permitted.
 * Nothing is loaded until a language asks for a list. Any sample may lack its copy: those of
 * threads that inherited their events before that moment always do.
 */
#ifndef PFL_LANGUAGE_LIST_COPIER_H
#define PFL_LANGUAGE_LIST_COPIER_H

#include "language/list_program.h"

#include <perflet/sampler.h>

/* Starts as all zeros. It does nothing without a sampler. */
struct pfl_list_copier {
    struct perflet_sampler *sampler;
    bool was_tried;
    struct pfl_list_maps maps;
    unsigned long *tail; /* the ring's first page; NULL unless the program is running */
    const uint8_t *ring; /* the rest: a page with its head, and its bytes twice in a row */
};

void pfl_list_copier_free(struct pfl_list_copier *copier);

/* Asks for the copies of a thread's list from now on. */
void pfl_list_copier_watch(struct pfl_list_copier *copier, uint32_t tid,
                           const struct pfl_list_place *place);

/* The copy that belongs to a sample, or NULL. It lasts until the next call. */
const struct pfl_list_copy *pfl_list_copier_find(struct pfl_list_copier *copier,
                                                 const struct perflet_record *sample);

#endif
