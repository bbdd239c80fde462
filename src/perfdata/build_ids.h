/* perf's table of build ids, by path. All zeros is an empty one. */
#ifndef PFL_PERFDATA_BUILD_IDS_H
#define PFL_PERFDATA_BUILD_IDS_H

#include "base/abi.h"
#include "base/cursor.h"
#include "base/pool.h"

#include <perflet/record.h>

struct pfl_build_id {
    uint8_t size; /* 0 if the table gives the path several */
    uint8_t bytes[PFL_BUILD_ID_LARGEST];
};

struct pfl_build_id_entry {
    int path; /* its number in `paths` */
    struct pfl_build_id id;
};

struct pfl_build_ids {
    PFL_VECTOR(struct pfl_build_id_entry) entries;
    struct pfl_pool paths;
    PFL_VECTOR(struct pfl_build_id) by_path;
    struct pfl_build_id kernel;
};

/* Adds the entries of the feature, or of one record. Returns 0, -EBADMSG or -ENOMEM. */
int pfl_build_ids_add(struct pfl_build_ids *ids, struct pfl_cursor entries, bool is_swapped);
void pfl_build_ids_free(struct pfl_build_ids *ids);

/* The size is 0 if there is none. The bytes last until the next addition. */
struct perflet_bytes pfl_build_ids_find(const struct pfl_build_ids *ids, const char *path);

/* The path of the entry at `index`, or NULL past the last. */
const char *pfl_build_ids_get(const struct pfl_build_ids *ids, size_t index,
                              struct perflet_bytes *id);

#endif
