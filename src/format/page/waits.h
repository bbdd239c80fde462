/* What the page knows of waits beyond their stacks, for viewer/model/waits.js. */
#ifndef PFL_FORMAT_PAGE_WAITS_H
#define PFL_FORMAT_PAGE_WAITS_H

#include "format/page/page.h"

/*
 * If the profile has waits, adds the table `waits` and two more columns of samples: each one's
 * place + 1, and then that of its waker or its waiter + 1; or 0. It comes after the other numbers
 * and before the other tables, since it may add labels. Returns 0 or -ENOMEM.
 */
int pfl_page_write_waits(const struct pfl_page *page, struct pfl_buffer *out,
                         struct pfl_json *json);

#endif
