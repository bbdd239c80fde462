/* Files, lines and inlined calls, from DWARF. */
#ifndef PFL_SYMBOL_SOURCE_H
#define PFL_SYMBOL_SOURCE_H

#include "base/pool.h"
#include "binary/provider.h"
#include "symbol/mini_debug.h"

#include <perflet/symbolizer.h>

struct pfl_source;

bool pfl_source_is_in(const struct pfl_image *image);

/*
 * Stores NULL if the image has no DWARF that can be read. Names go into `pool`; it, the image and
 * the notices must outlive the source. Returns 0 or -ENOMEM.
 */
int pfl_source_open(const struct pfl_image *image, const struct pfl_search_paths *paths,
                    bool with_lines, struct pfl_pool *pool, struct pfl_notices *notices,
                    struct pfl_source **source);
void pfl_source_close(struct pfl_source *source);

/* As pfl_image_is_intact(), for the file that it opened itself. It takes NULL. */
bool pfl_source_is_intact(const struct pfl_source *source);

/*
 * Appends the frames at `address`, innermost first, with file, line, and the function if
 * `name_outermost` is set or it is an inlined one. An unknown name is NULL. Returns 0 or -ENOMEM.
 */
int pfl_source_find(struct pfl_source *source, uint64_t address, bool name_outermost,
                    pfl_frame_list *frames);

#endif
