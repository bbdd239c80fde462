#include "common/advice.h"

#include "common/cli.h"

#include <string.h>

/* The first row whose words are in the text counts. */
static const struct {
    const char *words, *advice;
} advice[] = {
    {"use larger rings, or sample less often", " (record's -m and -F)"},
    {"use larger rings", " (record's -m)"},
    {"sample less often", " (record's -F)"},
    {"unwinding by DWARF needs none", "; record with --call-graph dwarf"},
    {"sampling period", "; to sample more often, see record's -F and -c"},
    {"record off-CPU time too", " (record --off-cpu)"},
    {"record the heap too", " (record --heap)"},
    {"heap's sampling interval", "; to sample more often, use --heap=BYTES"},
    {"record the default event, with off-CPU time", " (record --off-cpu, without -e)"},
    {" running child process", ": add --tree to measure all descendants"},
    {"leave out new threads and children, or measure whole CPUs", " (-i, -a)"},
    {"measure whole CPUs instead", " (-a)"},
    {"or below a root directory", " (--symfs DIR)"},
    {"name them in this recording too",
     " (as will --debug-dir DIR; 'perflet name' stores the names)"},
    {"choose one event, or compare shares", " (--event, --shares)"},
    {"see which events this machine has", " ('perflet list')"},
    {"a source file was not found", "; say where it is with --source-dir"},
    {"build it with debug information", " (-g); or see its instructions with --asm"},
};

const char *cli_advice(const char *text)
{
    for (size_t i = 0; i < COUNT(advice); i++)
        if (strstr(text, advice[i].words))
            return advice[i].advice;
    return "";
}
