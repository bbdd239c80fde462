/*
 * Threads whose names differ only in numbers are a family, which a flame graph draws as one:
 * worker-1 and worker-2 are worker-*. All zeros is an empty set of families.
 */
#ifndef PFL_FORMAT_FLAME_FAMILIES_H
#define PFL_FORMAT_FLAME_FAMILIES_H

#include "query/view.h"

struct pfl_families {
    struct pfl_pool patterns;
    PFL_VECTOR(const char *) names; /* by pattern: the only name that has it, or else the pattern */
};

/* Looks at the threads that a view shows. Returns 0 or -ENOMEM, and needs freeing either way. */
int pfl_families_find(struct pfl_families *families, const struct pfl_view *view);
void pfl_families_free(struct pfl_families *families);

/* For a stack that the view shows. A thread without siblings keeps its name. */
const char *pfl_family_name(const struct pfl_families *families, const struct pfl_stack_key *key);

#endif
