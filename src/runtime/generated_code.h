/*
 * The code that one process generates, such as a JIT compiler's, with the runtimes that name it. It
 * hangs on a binary that stands for all the anonymous code of that process. Any thread that holds
 * the binary may call these. Failures are -ENOMEM.
 */
#ifndef PFL_RUNTIME_GENERATED_CODE_H
#define PFL_RUNTIME_GENERATED_CODE_H

#include "runtime/runtime.h"

/* The binary for the process whose address space began at `born`. NULL without memory. */
struct pfl_binary *pfl_generated_get(struct pfl_binaries *binaries, uint32_t pid, uint64_t born);

/* The most that any runtime makes of a binary that a process maps. */
enum pfl_recognition pfl_generated_recognise(const struct pfl_binary *mapped);

/* Attaches the runtimes that recognise `mapped`. */
int pfl_generated_attach(struct pfl_binary *binary, const struct pfl_binary *mapped);

/* For a child of a fork, which starts with the functions that its parent had by then. */
int pfl_generated_inherit(struct pfl_binary *binary, struct pfl_binary *parent,
                          const struct pfl_binary *anonymous);

/* While recording: the process was sampled, or it has ended. Neither waits for another thread. */
void pfl_generated_watch(struct pfl_binary *binary);
int pfl_generated_end(struct pfl_binary *binary);

/* Reads what was generated up to `time`. Returns 1 if any address was reused so far, else 0. */
int pfl_generated_update(struct pfl_binary *binary, uint64_t time);

/*
 * After that: turns an address into the offset of the function that had it at `validity->time`.
 * Returns the binary that this is an offset of, which may be an ancestor's.
 */
struct pfl_binary *pfl_generated_locate(struct pfl_binary *binary, uint64_t *address,
                                        struct pfl_validity *validity);

/* Appends the reuses of addresses, as a recording stores them. */
void pfl_generated_save(struct pfl_binary *binary, struct pfl_buffer *out);

/*
 * For a process whose names are in a recording that ended at `end`, by the wall clock: restores
 * what was saved, which may be nothing. From then on only files written after `end` are read.
 * Fails with -EBADMSG too.
 */
int pfl_generated_restore(struct pfl_binary *binary, struct pfl_cursor saved, time_t end);

extern const struct pfl_provider pfl_generated_provider;

#endif
