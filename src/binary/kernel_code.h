/*
 * Code that came or went in the kernel during a recording, such as BPF programs, by the records of
 * type KSYMBOL. /proc/kallsyms knows only what is there when it is read.
 *
 * One thread adds, and any may look up meanwhile.
 */
#ifndef PFL_BINARY_KERNEL_CODE_H
#define PFL_BINARY_KERNEL_CODE_H

#include <perflet/record.h>

struct pfl_kernel_function {
    struct pfl_kernel_function *earlier;
    uint64_t start, size;
    char name[];
};

/* All zeros is empty. */
struct pfl_kernel_code {
    struct pfl_kernel_function *latest;
    size_t count;
};

/* Takes a record of loading or of unloading. Returns 0 or -ENOMEM. */
int pfl_kernel_code_add(struct pfl_kernel_code *code, const struct perflet_ksymbol *symbol);
void pfl_kernel_code_free(struct pfl_kernel_code *code);

/* A function that was at the address, or NULL. `*is_alone` is false if others were there too. */
const struct pfl_kernel_function *pfl_kernel_code_find(const struct pfl_kernel_code *code,
                                                       uint64_t address, bool *is_alone);

#endif
