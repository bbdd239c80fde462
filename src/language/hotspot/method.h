/* Java methods: their names, files and lines. */
#ifndef PFL_LANGUAGE_HOTSPOT_METHOD_H
#define PFL_LANGUAGE_HOTSPOT_METHOD_H

#include "language/hotspot/lifetime.h"
#include "language/hotspot/vm.h"

struct pfl_hotspot_line {
    uint64_t first_bytecode;
    uint64_t frame; /* 0 until it is needed */
    uint32_t number;
};

struct pfl_hotspot_method {
    struct pfl_hotspot_lifetime lifetime;
    const char *name, *signature, *file;
    uint64_t code, code_size;       /* its bytecodes, in the process */
    size_t count;                   /* at least 1 */
    struct pfl_hotspot_line *items; /* sorted */
};

/* The one that had that address at the time of the sample. NULL if that cannot be told. */
struct pfl_hotspot_method *pfl_hotspot_method_at(struct pfl_hotspot *vm, uint64_t address);

/* Its frame at the line of a bytecode, by the offset of that. */
uint64_t pfl_hotspot_method_frame(struct pfl_hotspot *vm, struct pfl_hotspot_method *method,
                                  uint64_t bytecode);

#endif
