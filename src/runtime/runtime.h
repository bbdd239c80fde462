/*
 * Language runtimes: whatever names code in a way of its own. Each has a folder here, and a row in
 * the table in runtimes.c. No other part of perflet knows any of them by name.
 *
 * A runtime names the code in a binary, as Go does, through its `provider`. Or it names the code
 * that a process generates, in these steps:
 *
 * 1. recognise: the tracker shows it each binary that a process maps.
 * 2. attach: at the first one that it recognises, it makes its state for that process.
 * 3. watch: while recording, it is called when the process was sampled, to note what will be gone
 *    later. This is on the thread that empties the rings, so it must be quick.
 * 4. read: when names are wanted, it adds the functions that are new to the process's code map. The
 *    first runtime in the table that has any names for a process is the only one that is read.
 *
 * Calls about one process never overlap, but they come from any thread.
 */
#ifndef PFL_RUNTIME_RUNTIME_H
#define PFL_RUNTIME_RUNTIME_H

#include "binary/provider.h"
#include "runtime/code_map.h"
#include "runtime/process_files.h"

enum pfl_recognition {
    PFL_UNRECOGNISED,
    PFL_RECOGNISED,
    PFL_RECOGNISED_MARKER, /* a file that is mapped only to show where it is, and holds no code */
};

struct pfl_runtime {
    const struct pfl_provider *provider;

    enum pfl_recognition (*recognise)(const struct pfl_binary *mapped);
    void *(*attach)(const struct pfl_binary *mapped); /* NULL without memory */
    void (*watch)(void *state, struct pfl_process_files *process, uint64_t now);
    /* Returns 1 if it is the source of this process's names, else 0; or -ENOMEM. */
    int (*read)(void *state, struct pfl_process_files *process, struct pfl_code_map *map);
    void (*detach)(void *state);
};

enum {
    PFL_RUNTIME_COUNT = 3,
};

extern const struct pfl_runtime *const pfl_runtimes[PFL_RUNTIME_COUNT];

#endif
