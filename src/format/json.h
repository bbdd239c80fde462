/* Members of JSON objects that several formats have. Each is written with a comma before it. */
#ifndef PFL_FORMAT_JSON_H
#define PFL_FORMAT_JSON_H

#include "query/view.h"

/* NULL is null. */
void pfl_json_text(FILE *stream, const char *name, const char *text);
void pfl_json_number(FILE *stream, const char *name, uint64_t number);
void pfl_json_truth(FILE *stream, const char *name, bool truth);

/* The view's event, its totals, its filters and the profile's notices. */
void pfl_json_summary(FILE *stream, const struct pfl_view *view);

/* What goes before the item at `index` of a list. */
static inline const char *pfl_json_comma(size_t index)
{
    return index ? "," : "";
}

/* That item, as a number with a point whatever the application's locale. */
void pfl_json_decimal(FILE *stream, size_t index, double number);

#endif
