/* The formats of `report` that go through a recording's samples instead of summing their stacks. */
#ifndef CLI_REPORT_ANALYSIS_H
#define CLI_REPORT_ANALYSIS_H

#include "report/view_options.h"

/* Like viewing_run(). */
int analysis_run(struct viewing *viewing);

#endif
