/* perflet-small has no reports, and links this in place of ../record/views.c. */
#include "common/advice.h"
#include "common/cli.h"
#include "record/views.h"

#include <stdlib.h>

const char record_next_step[] =
    "next, copy it to a machine with the binaries and run: perflet report --symfs DIR";

void record_show_summary(struct perflet_profile *profile)
{
    const struct perflet_summary *summary;
    uint64_t samples = 0;
    for (size_t i = 0; (summary = perflet_profile_summary(profile, i)); i++) {
        samples += summary->samples;
        if (!i || summary->samples)
            cli_say("%llu samples of %s", (unsigned long long)summary->samples,
                    summary->event->name);
    }
    for (size_t i = 0; perflet_profile_notice(profile, i); i++)
        cli_say_notice(NULL, perflet_profile_notice(profile, i));
    if (!samples)
        cli_say("there are no samples: the target was idle, or ran too briefly for this rate "
                "(see -F and -c)");
}

int record_show_page(const char *recording, bool is_quiet)
{
    (void)recording;
    (void)is_quiet;
    cli_say("--open needs the whole perflet");
    return EXIT_FAILURE;
}
