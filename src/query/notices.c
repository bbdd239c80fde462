#include "query/notices.h"

#include "query/heading.h"

void pfl_view_collect_notices(struct pfl_view *view)
{
    if (!view->summary.samples)
        pfl_notices_add(&view->notices, "%s", pfl_heading_why_empty(view).text);
    for (size_t i = 0; perflet_profile_notice(view->profile, i); i++)
        pfl_notices_add(&view->notices, "%s", perflet_profile_notice(view->profile, i));
}
