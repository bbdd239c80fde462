/* The library that is preloaded into a command, and the file that it shares with the recorder. */
#ifndef PFL_DERIVED_HEAP_LIBRARY_H
#define PFL_DERIVED_HEAP_LIBRARY_H

#include "derived/heap/protocol.h"

#include <perflet/command.h>
#include <perflet/record.h>

#include <limits.h>

/* What preload/ builds. The size is 0 in the small recorder. */
extern const unsigned char pfl_heap_image[];
extern const unsigned pfl_heap_image_size;

/* Starts as all zeros. */
struct pfl_heap_link {
    struct pfl_heap_shared *shared; /* the target can write anything there */
    uint64_t key;
    char path[PATH_MAX];
};

/* Fails if the command's program could not load the library. */
int pfl_heap_check_program(const struct perflet_command *command, struct perflet_error *error);

/* Makes a command that has not started load the library. It needs closing after a failure too. */
int pfl_heap_link_open(struct pfl_heap_link *link, struct perflet_command *command,
                       uint64_t interval, uint32_t window, struct perflet_error *error);

/* Finds the message in a sample of the watchpoint. False if something else has stored there. */
bool pfl_heap_link_read(const struct pfl_heap_link *link, const struct perflet_record *sample,
                        struct pfl_heap_message *message);

/* Tells the processes that the rings and the slots have room again. */
void pfl_heap_link_end_round(struct pfl_heap_link *link);

/* Processes that run on stop sampling. */
void pfl_heap_link_stop(struct pfl_heap_link *link);
void pfl_heap_link_close(struct pfl_heap_link *link);

#endif
