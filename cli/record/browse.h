/* From a recording to its page in the user's browser. */
#ifndef CLI_RECORD_BROWSE_H
#define CLI_RECORD_BROWSE_H

#include <stdbool.h>

/*
 * Writes the page beside the recording, as perf.html for perf.data, and opens it with $BROWSER or
 * xdg-open. Returns the exit status: a page that was written but not opened is no failure.
 */
int browse_recording(const char *recording, bool is_quiet);

#endif
