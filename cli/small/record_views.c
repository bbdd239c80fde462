/* perflet-small has no reports, and links this in place of ../record/views.c. */
#include "common/cli.h"
#include "record/views.h"

#include <stdlib.h>

const char record_next_step[] =
    "next, copy it to a machine with the binaries and run: perflet report --symfs DIR";

void record_show_event(struct perflet_profile *profile, const struct perflet_summary *summary)
{
    (void)profile;
    cli_say("%llu samples of %s", (unsigned long long)summary->samples, summary->event->name);
}

int record_show_page(const char *recording, bool is_quiet)
{
    (void)recording;
    (void)is_quiet;
    cli_say("--open needs the whole perflet");
    return EXIT_FAILURE;
}
