/* The kernel's symbols. */
#ifndef PFL_BINARY_KALLSYMS_H
#define PFL_BINARY_KALLSYMS_H

#include "base/buffer.h"
#include "base/notices.h"
#include "binary/binary.h"
#include "binary/kernel_code.h"
#include "binary/symbols.h"

/*
 * Adds the functions in `text`, which has the form of /proc/kallsyms. The names stay in it, and it
 * is cut up for that. Returns 0 or -ENOMEM.
 */
int pfl_kallsyms_parse(char *text, struct pfl_symbols *symbols);

struct pfl_kernel_start {
    uint64_t address; /* 0 if it is hidden */
    const char *symbol;
};

/* Where the kernel's code begins, which differs from boot to boot. */
struct pfl_kernel_start pfl_kallsyms_start(void);

/* The kernel that was recorded. */
struct pfl_kernel {
    uint64_t text;                      /* where its code began, or 0 */
    struct pfl_identity identity;       /* its build id, if that is known */
    bool is_other_release;              /* than the running one */
    bool is_excluded;                   /* by all events, so that only skid leads into it */
    const struct pfl_kernel_code *code; /* the tracker's, or NULL */
};

/* The running kernel's build id; its size is 0 if that is unknown. */
struct pfl_identity pfl_kallsyms_identity(void);

/*
 * Adds the kernel's symbols, from the running one or from perf's cache. Their names stay in `file`.
 * Returns 0 or -ENOMEM.
 */
int pfl_kallsyms_load(const struct pfl_kernel *kernel, struct pfl_buffer *file,
                      struct pfl_symbols *symbols, struct pfl_notices *notices);

#endif
