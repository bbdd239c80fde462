/* What the timeline has above its threads. viewer/model/lanes.js describes these tables. */
#ifndef PFL_FORMAT_PAGE_LANES_H
#define PFL_FORMAT_PAGE_LANES_H

#include "format/page/page.h"

/* Adds `heap` and `programSpans`, if the profile has them. Returns 0 or -ENOMEM. */
int pfl_page_write_lanes(const struct pfl_page *page, struct pfl_json *json);

#endif
