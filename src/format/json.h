/* The members that the JSON report, a comparison and the page have in common. */
#ifndef PFL_FORMAT_JSON_H
#define PFL_FORMAT_JSON_H

#include "format/json_writer.h"
#include "query/view.h"

/* The view's event, its totals, its filters and its notices. */
void pfl_json_summary(struct pfl_json *json, const struct pfl_view *view);

/* The ranking of a view's waits, and the longest if its options ask. Returns 0 or -ENOMEM. */
int pfl_json_waits(struct pfl_json *json, struct pfl_view *view);

#endif
