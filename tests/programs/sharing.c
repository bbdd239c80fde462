/*
 * Two threads write a known number of times to neighbouring words, or with an argument to the same
 * one. Then the program touches a known number of pages of each kind.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGE = 1 << 16, /* at least */
};

_Alignas(256) volatile long counters[2];
_Alignas(PAGE) static volatile char table[50][PAGE];

static void *count(void *counter)
{
    for (int i = 0; i < 300; i++)
        *(volatile long *)counter = i;
    return NULL;
}

__attribute__((noinline)) static void touch(volatile char *memory, size_t pages)
{
    for (size_t i = 0; i < pages; i++)
        memory[i * PAGE] = 1;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, count, (void *)&counters[strcmp(mode, "same") ? i : 0]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);

    char *shared =
        mmap(NULL, (size_t)20 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (strcmp(mode, "wait") == 0) {
        fclose(fopen("ready", "w"));
        while (access("go", F_OK) != 0)
            usleep(1000);
    }
    touch(table[0], 50);
    touch(shared, 20);
    return 0;
}
