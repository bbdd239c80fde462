/* What a reader of a view should know before trusting it. */
#ifndef PFL_QUERY_NOTICES_H
#define PFL_QUERY_NOTICES_H

#include "query/view.h"

/* Fills in the notices of a view that has been added up. Returns 0 or -ENOMEM. */
int pfl_view_collect_notices(struct pfl_view *view);

#endif
