/* The things that hold code. All processes that map one share it, and what is cached about it. */
#ifndef PFL_BINARY_BINARY_H
#define PFL_BINARY_BINARY_H

#include "base/abi.h"
#include "base/pool.h"
#include "binary/debug_file.h"
#include "binary/fde_index.h"
#include "binary/go_table.h"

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

/*
 * The thread that owns the registry changes binaries. Another thread that holds one may read what
 * comes before `image`, and gets at the image through pfl_binary_share_image().
 */
struct pfl_binary {
    size_t index;    /* for tables; after an eviction another binary gets it */
    uint64_t number; /* in order of arrival */
    const char *path;
    const struct pfl_search_paths *paths; /* the registry's */
    struct pfl_identity identity;
    enum pfl_binary_kind kind;
    struct pfl_generated_code *generated; /* if it stands for one process's anonymous code */
    void (*free_generated)(struct pfl_generated_code *generated);
    struct pfl_frame_table *frame_table; /* if it stands for the functions of a language */

    struct pfl_image *image;
    struct pfl_frames frames; /* empty without an image */
    struct pfl_go_table go;
    struct pfl_image *frames_file;      /* the debug file whose .debug_frame is in use, or NULL */
    struct pfl_debug_files debug_files; /* from under a process's own root */
    uint64_t searched_root;             /* the id of the last root that was searched for them */
    bool is_examined;                   /* for a language's runtime */
    uint8_t language;                   /* the number of that language, or 0 */
    bool has_all_frames;
    bool overwritten;     /* its inode holds other bytes now, so no path leads to it */
    int failure;          /* the errno of the last try to open it; ESTALE if it was replaced */
    pthread_mutex_t lock; /* held while any of this group changes */

    size_t users;           /* changed atomically */
    uint64_t last_use;      /* the registry's `uses` when it was last asked for */
    uint64_t embedded_from; /* see pfl_embedded_first_offset(); 0 until it is needed */
    size_t copied_size;     /* of its image, if that was detached */
    uint64_t file_version;  /* if its mappings lacked a build id: of the file that had this one */
    struct pfl_identity file_identity;
    struct pfl_binary *next_with_hash;
};

/* All zeros is an empty registry. It must outlive whatever holds one of its binaries. */
struct pfl_binaries {
    PFL_VECTOR(struct pfl_binary *) list; /* by index, with gaps of NULL */
    PFL_VECTOR(size_t) gaps;
    struct pfl_map by_hash;
    uint64_t uses;
    size_t arrivals;                /* since the last eviction */
    size_t copied_bytes;            /* of images that were detached */
    uint64_t own_root;              /* its id; 0 until it is needed */
    struct pfl_search_paths *paths; /* NULL until it is needed */
    struct pfl_seen_root {
        uint64_t id, time;
        uint32_t tid;
    } last_root;
};

/* A binary that nobody holds may be evicted. Any thread may let go, or hold one a second time. */
static inline struct pfl_binary *pfl_binary_hold(struct pfl_binary *binary)
{
    __atomic_add_fetch(&binary->users, 1, __ATOMIC_RELAXED);
    return binary;
}

static inline void pfl_binary_release(struct pfl_binary *binary)
{
    if (binary)
        __atomic_sub_fetch(&binary->users, 1, __ATOMIC_RELEASE);
}

/* These copy a setting, unless it is NULL. They return 0 or -ENOMEM. */
int pfl_binaries_set_root(struct pfl_binaries *binaries, const char *root);
int pfl_binaries_set_debug_directories(struct pfl_binaries *binaries, const char *directories);

/* Follows one of those. The function is told, from any thread, while a server is being asked. */
static inline void pfl_binaries_set_progress(struct pfl_binaries *binaries,
                                             void (*progress)(const char *text, void *context),
                                             void *context)
{
    binaries->paths->servers.progress = progress;
    binaries->paths->servers.context = context;
}

/* The binary of that path and identity (may be NULL), added if it is new. NULL without memory. */
struct pfl_binary *pfl_binaries_get(struct pfl_binaries *binaries, const char *path,
                                    const struct pfl_identity *identity);

/* Likewise that of a mapping. If it is inside another file, the mapping gets its path and offset.
 */
struct pfl_binary *pfl_binaries_get_mapped(struct pfl_binaries *binaries,
                                           struct perflet_mmap *mapping);

/*
 * Once enough new ones have come, frees the binaries that nobody holds, except for those most
 * recently used. True if any went: caches by index are then out of date.
 */
bool pfl_binaries_evict(struct pfl_binaries *binaries);
void pfl_binaries_free(struct pfl_binaries *binaries);

static inline struct pfl_identity pfl_identity_of_build_id(struct perflet_bytes build_id)
{
    struct pfl_identity identity = {.build_id_size =
                                        (uint32_t)PFL_MIN(build_id.size, PFL_BUILD_ID_LARGEST)};
    if (build_id.size)
        memcpy(identity.build_id, build_id.data, identity.build_id_size);
    return identity;
}

static inline struct perflet_bytes pfl_identity_build_id(const struct pfl_identity *identity)
{
    return (struct perflet_bytes){identity->build_id, identity->build_id_size};
}

/* The binary's image, opened from its path at the first call. NULL if it cannot be had. */
const struct pfl_image *pfl_binary_image(struct pfl_binary *binary);

/*
 * For any thread: a handle of the caller's own on the image, if the binary has one now. Else NULL,
 * with the reason in `failure`, which is 0 if there was no try to open it.
 */
struct pfl_image *pfl_binary_share_image(struct pfl_binary *binary, int *failure);

/* For any thread: the caller's own references to `debug_files`. */
struct pfl_debug_files pfl_binary_share_debug_files(struct pfl_binary *binary);

/* Takes over an image that was opened with `result`, if it is of this binary. */
bool pfl_binary_adopt(struct pfl_binary *binary, int result, struct pfl_image *image);
void pfl_binary_close_image(struct pfl_binary *binary);

/* Adds .debug_frame to the frames, from the image or its debug file, the first time. Other threads
 * may be unwinding meanwhile. */
void pfl_binary_load_all_frames(struct pfl_binary *binary);

/*
 * Like pfl_binaries_get_mapped(), for a live process: opens the image now, before it can vanish.
 * If it has a build id that `mapping` lacks, that replaces the inode there. `time` is that of the
 * mapping, or 0.
 */
struct pfl_binary *pfl_binaries_capture(struct pfl_binaries *binaries, struct perflet_mmap *mapping,
                                        uint64_t time);

/* Lets go of an image whose file was overwritten in place, since its mapping changed too. */
void pfl_binary_check(struct pfl_binary *binary);

#endif
