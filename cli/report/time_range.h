/* The value of --time: seconds, or as in perf a part of the recording. */
#ifndef CLI_REPORT_TIME_RANGE_H
#define CLI_REPORT_TIME_RANGE_H

#include <perflet/profile.h>

/* Sets the options' range for a recording, which it reads if the text has percentages. */
int time_range_apply(const char *text, const char *path, struct perflet_profile_options *options,
                     struct perflet_error *error);

#endif
