/* Names the offsets of one binary, from all the sources that it has. */
#ifndef PFL_SYMBOL_RESOLVER_H
#define PFL_SYMBOL_RESOLVER_H

#include "base/notices.h"
#include "perfdata/names.h"

struct pfl_resolver_options {
    uint64_t kernel_text;           /* where the recorded kernel began */
    struct perflet_bytes kernel_id; /* its build id, or empty */
    bool is_other_kernel;           /* going by its release */
    bool skips_lines, skips_inlined;
    /* NULL, or the binary's image opened again, for the resolver to keep. Opening then needs
       nothing of the binary that another thread might change. */
    struct pfl_image *twin;
};

struct pfl_resolver;

/* False in the small recorder, which leaves the names of files to the machine that reads. */
extern const bool pfl_resolver_reads_files;

/* Reads the binary's tables. What it cannot have is told in `notices`, which must outlive it;
 * that the binary itself is missing is left to the caller. Returns 0 or -ENOMEM. */
int pfl_resolver_open(struct pfl_names *names, const struct pfl_resolver_options *options,
                      struct pfl_notices *notices, struct pfl_resolver **resolver);
void pfl_resolver_close(struct pfl_resolver *resolver);

/* Adds the frames at `offset` to the names. Returns 0 or -ENOMEM. */
int pfl_resolver_resolve(struct pfl_resolver *resolver, uint64_t offset);

#endif
