/* How `record` shows what it has recorded. perflet-small has its own, in ../small. */
#ifndef CLI_RECORD_VIEWS_H
#define CLI_RECORD_VIEWS_H

#include <perflet/profile.h>

/* Prints the hottest functions of the first events on stderr, with their notices. */
void record_show_summary(struct perflet_profile *profile);

/*
 * Writes the page beside the recording, as perf.html for perf.data, and opens it with $BROWSER or
 * xdg-open. Returns the exit status: a page that was written but not opened is no failure.
 */
int record_show_page(const char *recording, bool is_quiet);

/* Advice on how to see more. It ends in a command that takes -i. */
extern const char record_next_step[];

#endif
