/* Threads that each run one function whenever their owner does. */
#ifndef PFL_PIPELINE_CREW_H
#define PFL_PIPELINE_CREW_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    PFL_LARGEST_CREW = 32, /* with the owner */
};

/* Starts as all zeros but for the first two. It must not move once it has helpers. */
struct pfl_crew {
    void (*work)(void *context, size_t member); /* the owner is member 0 */
    void *context;
    size_t helper_count;
    bool is_dismissed;
    sem_t done;
    struct pfl_helper {
        struct pfl_crew *crew;
        pthread_t thread;
        sem_t go;
    } helpers[PFL_LARGEST_CREW - 1];
};

/* False if no further thread can be had. */
bool pfl_crew_grow(struct pfl_crew *crew);
void pfl_crew_dismiss(struct pfl_crew *crew);

/* Returns when every member has done the work once. */
void pfl_crew_run(struct pfl_crew *crew);

#endif
