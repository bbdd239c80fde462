/* Tells when counters have missed a part of a command's CPU time. */
#ifndef CLI_STAT_UNCOUNTED_H
#define CLI_STAT_UNCOUNTED_H

#include <perflet/counters.h>

/* The seconds of CPU time that the last read covers, or NAN if no event ran all the time. */
double counted_seconds(const struct perflet_counters *counters);

/* Says so if `counted` falls short of the user and system time that the command's parent got. */
void say_if_uncounted(const char *name, double counted, double user, double system);

#endif
