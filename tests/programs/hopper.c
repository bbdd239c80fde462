/* Uses so many seconds of each of the CPUs that it may run on, in turn: hopper 0.1 0.4 */
#include "program.h"

#include <sched.h>
#include <stdlib.h>

static FRAME void spin(double seconds)
{
    FOR_SECONDS(seconds)
    BUSY(1000000);
}

int main(int argc, char **argv)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0, word = 1; cpu < CPU_SETSIZE && word < argc; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        sched_setaffinity(0, sizeof one, &one);
        spin(strtod(argv[word++], NULL));
    }
    return 0;
}
