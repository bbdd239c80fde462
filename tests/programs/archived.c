/*
 * Runs a library's code straight from the middle of a file, as Android's loader does.
 * Usage: archived FILE OFFSET SIZE ENTRY, where ENTRY counts from OFFSET.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef LIBRARY
static __attribute__((noinline)) long library_leaf(long count)
{
    volatile unsigned sum = 0; /* multiplied, since a mere sum can be too quick to sample */
    for (long i = 0; i < count; i++)
        sum = sum * sum + 1;
    return sum;
}

long library_entry(long count);
long library_entry(long count)
{
    return library_leaf(count) + 1;
}
#else
int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    char *code = mmap(NULL, strtoul(argv[3], NULL, 0), PROT_READ | PROT_EXEC, MAP_PRIVATE,
                      open(argv[1], O_RDONLY), strtol(argv[2], NULL, 0));
    if (code == MAP_FAILED)
        return 1;
    long (*entry)(long) = (long (*)(long))(code + strtoul(argv[4], NULL, 0));
    return entry(150000000) == 0;
}
#endif
