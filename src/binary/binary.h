/* The things that hold code. All processes that map one share it, and what is cached about it. */
#ifndef PFL_BINARY_BINARY_H
#define PFL_BINARY_BINARY_H

#include "base/abi.h"
#include "base/pool.h"
#include "binary/debug_file.h"
#include "binary/fde_index.h"
#include "binary/go_table.h"
#include "binary/jit.h"

#include <pthread.h>

#define PFL_KERNEL_PATH "[kernel]"
#define PFL_ANONYMOUS_PATH "[anon]"
#define PFL_UNKNOWN_PATH "[unknown]" /* stands for addresses in no mapping */

enum pfl_binary_kind {
    PFL_BINARY_FILE,
    PFL_BINARY_VDSO,
    PFL_BINARY_KERNEL,
    PFL_BINARY_MEMORY, /* code without a file, such as a JIT compiler's */
};

/*
 * What tells files of one path apart: the build id where there is one, else the inode. A process's
 * JIT code has its pid for an inode, and the time of its fork or exec for a generation.
 */
struct pfl_identity {
    uint64_t inode, generation;
    uint32_t build_id_size;
    uint8_t build_id[PFL_BUILD_ID_LARGEST];
};

struct pfl_binary {
    size_t index; /* in the registry; the layers above key their tables by it */
    const char *path;
    const struct pfl_search_paths *paths; /* the registry's */
    struct pfl_identity identity;
    enum pfl_binary_kind kind;
    struct pfl_image *image;
    struct pfl_frames frames; /* empty without an image */
    struct pfl_go_table go;
    struct pfl_image *frames_file; /* the debug file whose .debug_frame is in use, or NULL */
    pthread_mutex_t frames_lock;   /* of that and `has_all_frames` */
    struct pfl_jit *jit;           /* of anonymous code that has a process, else NULL */
    int failure; /* the errno of the last try to open it; ESTALE if it was replaced */
    bool has_all_frames;
    bool overwritten; /* its inode holds other bytes now, so no path leads to it */
};

/* All zeros is an empty registry. */
struct pfl_binaries {
    PFL_VECTOR(struct pfl_binary *) list;
    struct pfl_pool keys;
    size_t copied_bytes;            /* of images that were detached */
    struct pfl_search_paths *paths; /* NULL until it is needed */
};

/* These copy a setting, unless it is NULL. They return 0 or -ENOMEM. */
int pfl_binaries_set_root(struct pfl_binaries *binaries, const char *root);
int pfl_binaries_set_debug_directories(struct pfl_binaries *binaries, const char *directories);

/* The binary of that path and identity (may be NULL), added if it is new. NULL without memory. */
struct pfl_binary *pfl_binaries_get(struct pfl_binaries *binaries, const char *path,
                                    const struct pfl_identity *identity);
struct pfl_binary *pfl_binaries_get_mapped(struct pfl_binaries *binaries,
                                           const struct perflet_mmap *mapping);
/* The build id of the recorded kernel, or none. */
struct perflet_bytes pfl_binaries_kernel_id(const struct pfl_binaries *binaries);
void pfl_binaries_free(struct pfl_binaries *binaries);

/* The binary's image, opened from its path at the first call. NULL if it cannot be had. */
const struct pfl_image *pfl_binary_image(struct pfl_binary *binary);

/* Takes over an image that was opened with `result`, if it is of this binary. */
bool pfl_binary_adopt(struct pfl_binary *binary, int result, struct pfl_image *image);
void pfl_binary_close_image(struct pfl_binary *binary);

/* Adds .debug_frame to the frames, from the image or its debug file, the first time. Other threads
 * may be unwinding meanwhile. */
void pfl_binary_load_all_frames(struct pfl_binary *binary);

/*
 * Like pfl_binaries_get_mapped(), for a live process: opens the image now, before it can vanish.
 * If it has a build id that `mapping` lacks, that replaces the inode there.
 */
struct pfl_binary *pfl_binaries_capture(struct pfl_binaries *binaries,
                                        struct perflet_mmap *mapping);

/* Lets go of an image whose file was overwritten in place, since its mapping changed too. */
void pfl_binary_check(struct pfl_binary *binary);
bool pfl_binary_is_rewritten(const struct pfl_binary *binary);

#endif
