#include "query/notices.h"

#include "profile/caveats.h"
#include "query/heading.h"

static uint64_t weigh(const void *context, size_t stack)
{
    const struct pfl_view *view = context;
    size_t event = pfl_profile_key(view->profile, stack)->event;
    return view->measure->by_event[event].is_shown && pfl_filter_passes(&view->filter, stack)
               ? pfl_measure_weigh(view->measure, event, view->profile->tallies.items[stack])
               : 0;
}

int pfl_view_collect_notices(struct pfl_view *view)
{
    const struct pfl_notices *on_reading = &view->profile->notices;
    if (!view->summary.samples)
        pfl_notices_add(&view->notices, "%s", pfl_heading_why_empty(view).text);
    if (view->measure->is_rough)
        pfl_notices_add(&view->notices,
                        "time on the CPU is a rough estimate from the frequency of the samples of "
                        "cycles, because the recording does not say how much there was");
    for (size_t i = 0; pfl_notices_get(on_reading, i); i++)
        pfl_notices_add(&view->notices, "%s", pfl_notices_get(on_reading, i));
    return pfl_caveats_of_profile(view->profile, weigh, view, &view->notices);
}
