/* How a recorder's cost grows with the size of its job. */
#include "bench.h"

static struct watched watch_crowd(const char *const *recorder, const char *way, long count)
{
    struct watched watched = watch(NULL, recorder, WORDS("./crowd", way, format("%ld", count)));
    const char *loss = strstr(succeeded(watched.recorder).err, "records were lost");
    printf("  %7ld: %6.0f ms of CPU while it records, %4.0f MB%s\n", count,
           watched.cpu_while_recording * 1000, (double)watched.peak_kib * 1024 / 1e6,
           loss ? "; records were lost" : "");
    return watched;
}

void grow(const char *title, const char *const *recorder, const char *way, long count)
{
    printf("%s\n", title);
    double usual = watch_crowd(recorder, way, count).cpu_while_recording;
    double large = watch_crowd(recorder, way, 10 * count).cpu_while_recording;
    printf("  ten times the job takes %.1f times the CPU\n", large / usual);
}
