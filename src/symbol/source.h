/* Files, lines, inlined calls and call sites, from DWARF. */
#ifndef PFL_SYMBOL_SOURCE_H
#define PFL_SYMBOL_SOURCE_H

#include "binary/provider.h"
#include "symbol/symbol_names.h"

struct pfl_source;
struct pfl_scope;
struct pfl_lines;

/* All that this points to must outlive the source. */
struct pfl_source_options {
    const struct pfl_image *image;
    const struct pfl_debug_search *search;
    struct pfl_symbol_names *symbols; /* its pool receives all strings */
    struct pfl_notices *notices;
    bool skips_lines;
};

/* Stores NULL if the image has no DWARF that can be read. Returns 0 or -ENOMEM. */
int pfl_source_open(const struct pfl_source_options *options, struct pfl_source **source);
void pfl_source_close(struct pfl_source *source);

/* As pfl_image_is_intact(), for the files that it opened itself. It takes NULL. */
bool pfl_source_is_intact(const struct pfl_source *source);

/*
 * Appends the frames at `address`, innermost first. The outermost gets its function and signature
 * only if `name_outermost` is set. An unknown name is NULL. Returns 0 or -ENOMEM.
 */
int pfl_source_find(struct pfl_source *source, uint64_t address, bool name_outermost,
                    pfl_frame_list *frames);

/* Stores the function that the call which returns to `address` names, or NULL. 0 or -ENOMEM. */
int pfl_source_callee(struct pfl_source *source, uint64_t address,
                      const struct pfl_function_name **callee);

/* As pfl_scopes_find(). */
int pfl_source_scope(struct pfl_source *source, uint64_t address, struct pfl_scope **innermost);

/* As pfl_lines_read_discriminators(), for the scope of a unit. */
int pfl_source_discriminators(struct pfl_source *source, struct pfl_scope *unit,
                              struct pfl_lines *lines);

#endif
