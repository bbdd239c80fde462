/* Cuts a library of its own short, just after the code, once its recorder has mapped that. */
#include "program.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

void before(long rounds);
void after(long rounds);

#ifdef LIBRARY

const char ballast[5 << 20] = {1}; /* too much to be copied; the unwind tables follow it */

FRAME void before(long rounds)
{
    BUSY(rounds);
}

FRAME void after(long rounds)
{
    BUSY(rounds + 1);
}

#else

static int is_mapped_by_parent(void)
{
    char line[1024];
    int found = 0;
    snprintf(line, sizeof line, "/proc/%d/maps", getppid());
    FILE *maps = fopen(line, "r");
    while (maps && !found && fgets(line, sizeof line, maps))
        found = strstr(line, "libshrinking.so") != NULL;
    if (maps)
        fclose(maps);
    return found;
}

int main(void)
{
    /* The recorder first maps it for a moment, to see whether it holds another ELF file. */
    for (int i = 0, seen = 0; i < 100 && seen < 3; i++) {
        FOR_SECONDS(0.1)
        before(100000);
        seen += is_mapped_by_parent();
    }
    if (truncate("libshrinking.so", 1 << 20) < 0)
        return 1;
    FOR_SECONDS(0.1)
    after(1000000);
    _exit(0); /* the library's destructors are gone */
}

#endif
