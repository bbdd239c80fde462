/*
 * The languages at work in a pipeline. While recording, a process that maps a runtime gets a guide
 * for the unwinder, which passes its calls on to that language. Failures are -ENOMEM.
 */
#ifndef PFL_LANGUAGE_LANGUAGES_H
#define PFL_LANGUAGE_LANGUAGES_H

#include "language/runtime_binaries.h"
#include "tracker/tracker.h"

/* Starts as all zeros, and must not move. */
struct pfl_languages {
    struct pfl_tracker *tracker;
    bool reads_processes;
    struct pfl_binary *binaries[PFL_LANGUAGE_NUMBERS]; /* held; those of their frames, or NULL */
    struct pfl_frame_table tables[PFL_LANGUAGE_NUMBERS];
    pfl_runtime_binaries runtimes;
    PFL_VECTOR(struct pfl_guided_process *) processes;
    struct pfl_splice *splice;         /* NULL until there is a process */
    const struct pfl_stack_edge *edge; /* of the current sample's walk, or NULL */
    PFL_VECTOR(uint64_t) visited;      /* its entries from there on */
    struct pfl_notices notices;
    struct pfl_thread_names thread_names;
    struct pfl_list_copier copier;

    pthread_mutex_t lock;         /* of the rest */
    struct pfl_notices published; /* the notices, for other threads */
};

int pfl_languages_init(struct pfl_languages *languages, struct pfl_tracker *tracker);

/* It must go before the tracker does. */
void pfl_languages_free(struct pfl_languages *languages);

/* For each record but samples, once the tracker has followed it. */
int pfl_languages_take_record(struct pfl_languages *languages, const struct perflet_record *record);

/* Between rounds: lets go of the processes that have ended, and publishes new notices. */
void pfl_languages_settle(struct pfl_languages *languages);

/* For any thread. */
void pfl_languages_explain(struct pfl_languages *languages, struct pfl_notices *notices);

#endif
