/*
 * Texts that tell apart the functions of one binary that have the same name: "scale(int)" for an
 * overload, "helper [parse.c]" for a static function. Each gets only what is needed for that.
 */
#ifndef PFL_QUERY_NAMESAKES_H
#define PFL_QUERY_NAMESAKES_H

#include "profile/profile.h"

/* All zeros is an empty set. */
struct pfl_namesakes {
    struct pfl_pool identities;
    PFL_VECTOR(const char *) texts; /* one for each identity */
    struct pfl_arena arena;
};

/* What makes a function. A profile interns these strings, so the pointers can be compared. */
struct pfl_function_id {
    const char *binary, *name, *signature, *declaration;
};

static inline struct pfl_function_id pfl_function_id_of(const struct perflet_frame *frame)
{
    return (struct pfl_function_id){frame->binary, frame->function, frame->signature,
                                    frame->declaration};
}

/*
 * `other` is NULL, or a profile that this one is compared with. A function then gets the same text
 * in both, even if its line or the directory of the build differs. Returns 0 or -ENOMEM.
 */
int pfl_namesakes_find(struct pfl_namesakes *namesakes, const struct perflet_profile *profile,
                       const struct perflet_profile *other);

/* The bare name of a function that has no namesake. */
const char *pfl_namesakes_text(const struct pfl_namesakes *namesakes,
                               const struct perflet_frame *frame);

void pfl_namesakes_free(struct pfl_namesakes *namesakes);

#endif
