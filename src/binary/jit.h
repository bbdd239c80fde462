/*
 * The code that one process made while it ran, with the names from its perf map or its jitdump.
 *
 * An address is its own offset, unless several functions had it in turn. Each of those gets a range
 * of offsets that no address has, and a `pfl_jit_reuse` says from when on it stood where.
 */
#ifndef PFL_BINARY_JIT_H
#define PFL_BINARY_JIT_H

#include "base/arena.h"
#include "base/cursor.h"
#include "base/vector.h"

#include <sys/types.h>

struct pfl_jit_function {
    uint64_t start, size;
    uint64_t time; /* it was not there before this; 0 if unknown */
    size_t number; /* in the order of the file */
    const char *name;
};

struct pfl_jit_reuse {
    uint64_t time, start, size, offset;
};

/* The perf map had this size at that time. */
struct pfl_jit_growth {
    uint64_t size, time;
};

struct pfl_jit {
    uint32_t pid;
    uint64_t born;          /* the time of the fork or exec that began its address space, or 0 */
    struct pfl_jit *parent; /* of that fork */
    const char *dump_path;  /* as the process mapped it, or NULL */

    /* What a look at the live process showed. */
    bool was_seen;
    uint32_t inner_pid; /* in its own namespace */
    uid_t owner;
    time_t started;
    int tmp_fd;  /* its /tmp if that is not ours, or negative */
    int dump_fd; /* or negative */
    uint64_t last_look;
    PFL_VECTOR(struct pfl_jit_growth) growth;

    bool is_loaded;
    const char *remark; /* about a file that was refused or is in doubt, or NULL */
    PFL_VECTOR(struct pfl_jit_function) functions; /* once loaded, by offset instead of address */
    PFL_VECTOR(struct pfl_jit_reuse) reuses;       /* by time */
    struct pfl_arena texts;
};

/* NULL without memory. */
struct pfl_jit *pfl_jit_create(uint32_t pid, uint64_t born);
void pfl_jit_destroy(struct pfl_jit *jit);

/* Reads the process's files, below `root` (may be NULL), the first time. Returns 0 or -ENOMEM. */
int pfl_jit_load(struct pfl_jit *jit, const char *root);

/* Likewise from a file's contents. */
int pfl_jit_add_file(struct pfl_jit *jit, struct pfl_cursor contents, bool is_dump);

/* The function at an offset, or NULL. It may be one that the process inherited. */
const struct pfl_jit_function *pfl_jit_find(const struct pfl_jit *jit, uint64_t offset);

/* These add the functions in a file's contents, and ignore what is malformed. 0 or -ENOMEM. */
int pfl_jit_parse_map(struct pfl_jit *jit, struct pfl_cursor text);
int pfl_jit_parse_dump(struct pfl_jit *jit, struct pfl_cursor bytes);

#endif
