/* The binaries that hold a language's runtime, with what all their processes share. */
#ifndef PFL_LANGUAGE_RUNTIME_BINARIES_H
#define PFL_LANGUAGE_RUNTIME_BINARIES_H

#include "language/table.h"

struct pfl_runtime_binary {
    struct pfl_binary *binary; /* held */
    unsigned language;         /* its number */
    size_t users;              /* processes */
    bool was_tried;
    void *shared; /* NULL unless it is open */
};

typedef PFL_VECTOR(struct pfl_runtime_binary *) pfl_runtime_binaries;

/* The number of the language whose runtime a binary holds, or 0. It is worked out once. */
unsigned pfl_runtime_recognise(struct pfl_binary *binary);

/* The entry of a recognised binary, added if it is new. NULL without memory. */
struct pfl_runtime_binary *pfl_runtime_binaries_get(pfl_runtime_binaries *list,
                                                    struct pfl_binary *binary);

/* Opens it at the first call. False if its language's functions cannot be read. */
bool pfl_runtime_binary_open(struct pfl_runtime_binary *runtime, struct pfl_notices *notices);

/* Tells the user why a language's functions are missing, and what would help. */
void pfl_runtime_explain(const struct pfl_language *language, const struct perflet_error *error,
                         struct pfl_notices *notices);

/* Closes the oldest of those without users, while there are more than `kept`. */
void pfl_runtime_binaries_trim(pfl_runtime_binaries *list, size_t kept);

#endif
