/* Names the offsets of one binary, by asking each provider in turn. Failures are -ENOMEM. */
#ifndef PFL_NAMES_RESOLVER_H
#define PFL_NAMES_RESOLVER_H

#include "names/table.h"
#include "runtime/runtime.h"

enum {
    PFL_PROVIDER_COUNT = PFL_RUNTIME_COUNT + 4,
};

/* One thread at a time uses it. Its `subject` is the creator's to fill in, up to the image. */
struct pfl_resolver {
    struct pfl_subject subject;
    struct pfl_name_table *table;
    struct pfl_notices notices;
    int failure; /* why there is no image, as in a binary */

    /* What came from a recording stands, unless a provider knows more by now. */
    enum {
        PFL_NOTHING_STORED,
        PFL_STORED_UNCHECKED,
        PFL_STORED_COMPLETE,
        PFL_STORED_OUTDATED,
    } stored;
    struct pfl_map outdated; /* the stored frames that were not looked up again yet */

    bool has_lacked_names; /* it had to ask the providers */
    bool is_open;
    bool has_changed; /* one of its files, while it was open */
    void *states[PFL_PROVIDER_COUNT];
    pfl_frame_list frames;
};

/* Holds the binary. NULL without memory. */
struct pfl_resolver *pfl_resolver_create(struct pfl_binary *binary);
void pfl_resolver_destroy(struct pfl_resolver *resolver);

/* Takes the binary's image, as it is now, unless it has one. */
int pfl_resolver_take_image(struct pfl_resolver *resolver);

/* Reads the providers' tables, if they are not open. A look-up does that when it needs them. */
int pfl_resolver_open(struct pfl_resolver *resolver);

/* Lets go of those and of the image, and keeps the names. */
void pfl_resolver_close(struct pfl_resolver *resolver);

/* Whether a new one might do better: its files have changed, or a missing image has turned up. */
bool pfl_resolver_is_outdated(const struct pfl_resolver *resolver);

/* Decides whether the stored names are outdated. It needs the image if they may improve. */
bool pfl_resolver_may_improve(const struct pfl_resolver *resolver);
void pfl_resolver_check_stored(struct pfl_resolver *resolver);

/* The frames at an offset, if they are known and no look-up could improve them; else NULL. */
const struct perflet_frame *pfl_resolver_known(const struct pfl_resolver *resolver,
                                               uint64_t offset);

/* The frames at an offset. NULL without memory. */
const struct perflet_frame *pfl_resolver_look_up(struct pfl_resolver *resolver, uint64_t offset);

#endif
