/*
 * Names from a profiled program, kept as harmless text in each kind of output. In all of them, a
 * byte that is a control character or no UTF-8 becomes the four characters \xNN.
 */
#ifndef PFL_QUERY_QUOTE_H
#define PFL_QUERY_QUOTE_H

#include "base/arena.h"

#include <stdio.h>

/* The text itself if it is harmless, else a copy. NULL without memory. */
const char *pfl_quote_plain(struct pfl_arena *arena, const char *text);

/* As the text or the value of an XML or HTML element. */
void pfl_quote_xml(FILE *stream, const char *text);

/* The columns that a text takes on a terminal, once it is harmless. */
size_t pfl_quote_width(const char *text);

/* Writes what fits into `width` columns, with "..." if it is cut. Returns the columns used. */
size_t pfl_quote_cut(FILE *stream, const char *text, size_t width);

#endif
