/* What reading Node costs the recorder, at the default rate. */
#include "bench.h"

#define TSC SOURCE_DIRECTORY "/viewer/node_modules/typescript/lib/tsc.js"

void bench_node(void)
{
    if (!has_peer("node"))
        return;
    compare_readers("Small functions for 5 s",
                    WORDS("node", SOURCE_DIRECTORY "/tests/programs/calls.js", "tangle", "5000"));
    if (access(TSC, R_OK) == 0)
        compare_readers("tsc", WORDS("node", TSC, "--project", SOURCE_DIRECTORY "/viewer"));
    else
        printf("  skipped: tsc is not installed\n");
}
