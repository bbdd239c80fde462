/* What a binary tells about its CPython: the version, and where the evaluator's code is. */
#ifndef PFL_LANGUAGE_CPYTHON_BUILD_H
#define PFL_LANGUAGE_CPYTHON_BUILD_H

#include "base/error.h"
#include "binary/binary.h"
#include "language/cpython/layout.h"

/* Addresses are the image's own. */
struct pfl_python_build {
    const struct pfl_python_layout *layout;
    uint64_t code_type;

    /* The compiler may have moved rarely used pieces of the evaluator elsewhere. */
    size_t part_count;
    struct pfl_python_part {
        uint64_t start, end;
    } parts[4];

    /* The registers that a call preserves, and how far below the CFA the evaluator saves them. */
    uint64_t preserved;
    uint32_t saves[PFL_REGISTERS];
};

/* Fails with -ENOTSUP if it is a Python that we cannot read. */
int pfl_python_build_open(struct pfl_python_build *build, const struct pfl_binary *binary,
                          struct perflet_error *error);

static inline bool pfl_python_is_evaluator(const struct pfl_python_build *build, uint64_t address)
{
    for (size_t i = 0; i < build->part_count; i++)
        if (address >= build->parts[i].start && address < build->parts[i].end)
            return true;
    return false;
}

#endif
