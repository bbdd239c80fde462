/* Counts the page faults of touching 100 fresh pages. This is both C and C++. */
#include <perflet/perflet.h>

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
    struct perflet_error error;
    struct perflet_counters *counters;
    size_t page = (size_t)getpagesize();
    volatile char *pages =
        (char *)mmap(NULL, 100 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (perflet_counters_open("page-faults", NULL, &counters, &error) < 0)
        return puts(error.message);

    perflet_counters_start(counters);
    for (size_t i = 0; i < 100; i++)
        pages[i * page] = 1;
    perflet_counters_stop(counters);
    perflet_counters_read(counters, &error);
    printf("%llu faults\n", (unsigned long long)perflet_counters_get(counters, 0)->value);
    perflet_counters_close(counters);
    return 0;
}
