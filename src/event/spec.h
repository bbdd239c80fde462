/* From the names of events to their attributes. */
#ifndef PFL_EVENT_SPEC_H
#define PFL_EVENT_SPEC_H

#include "base/abi.h"
#include "base/arena.h"
#include "base/vector.h"

#include <perflet/event.h>

struct pfl_spec {
    const char *name;
    const char *unit;
    union pfl_attr attr;
    size_t leader;     /* the index of its group's first event; its own if it stands alone */
    bool levels_given; /* u, k or h was asked for, so none may be given up */
};

struct pfl_specs {
    PFL_VECTOR(struct pfl_spec) list;
    struct pfl_arena arena;
};

/* `specs` starts as all zeros, and needs freeing after a failure too. */
int pfl_specs_parse(struct pfl_specs *specs, const char *text, struct perflet_error *error);
void pfl_specs_free(struct pfl_specs *specs);

#endif
