/* Reaches spin() in the way that its argument names, for 0.3 s or as long as a second one says. */
#include "ways.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile size_t opaque_size = 200;
static long unit = 100000;

FRAME static void seventy(void)
{
    spin(7 * unit);
    KEEP_FRAME();
}

FRAME static void thirty(void)
{
    spin(3 * unit);
    KEEP_FRAME();
}

FRAME static void split(void)
{
    FOR_SECONDS(seconds)
    {
        unit = 50000 + (unit * 7919 + 1) % 100003; /* or turns could keep step with the samples */
        seventy();
        thirty();
    }
}

static inline __attribute__((always_inline)) void inner_inlined(void)
{
    middle();
    KEEP_FRAME();
}

static inline __attribute__((always_inline)) void outer_inlined(void)
{
    inner_inlined();
    KEEP_FRAME();
}

FRAME static void inlined(void)
{
    outer_inlined();
    KEEP_FRAME();
}

/* With both, GCC finds the frame through an expression, and clang keeps a base register. */
FRAME static void aligned(void)
{
    _Alignas(128) char fixed[128];
    char *variable = alloca(opaque_size);
    __asm__ volatile("" ::"r"(fixed), "r"(variable) : "memory");
    middle();
    KEEP_FRAME();
}

FRAME static int compare(const void *left, const void *right)
{
    middle();
    return left < right;
}

FRAME static void callback(void)
{
    int items[2] = {0};
    qsort(items, 2, sizeof *items, compare);
    KEEP_FRAME();
}

FRAME static void handler(int signal)
{
    (void)signal;
    middle(); // NOLINT(bugprone-signal-handler,cert-sig30-c): it only reads a clock
    KEEP_FRAME();
}

FRAME static void signalled(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    kill(getpid(), SIGUSR1);
    KEEP_FRAME();
}

FRAME static void alternate(void)
{
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    signalled();
    KEEP_FRAME();
}

FRAME static _Noreturn void last_words(void)
{
    middle();
    exit(0);
}

/* Its call is its last instruction, so the return address is outside it. */
FRAME static void noreturn(void)
{
    last_words();
}

FRAME static void *worker(void *unused)
{
    middle();
    return unused;
}

FRAME static void threads(void)
{
    pthread_t started[4];
    long count = sysconf(_SC_NPROCESSORS_ONLN) > 2 ? 4 : 2;
    for (long i = 0; i < count; i++)
        pthread_create(&started[i], NULL, worker, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(started[i], NULL);
}

FRAME static void *idler(void *unused)
{
    return unused;
}

FRAME static void churn(void)
{
    FOR_SECONDS(seconds)
    {
        pthread_t thread;
        pthread_create(&thread, NULL, idler, NULL);
        pthread_join(thread, NULL);
    }
}

FRAME static void forks(void)
{
    if (fork() == 0) {
        middle();
        _exit(0);
    }
    wait(NULL);
    execl("/proc/self/exe", "known", "inlined", NULL);
    KEEP_FRAME();
}

FRAME static void huge(void)
{
    char buffer[122336];
    memset(buffer, 1, sizeof buffer);
    __asm__ volatile("" ::"r"(buffer) : "memory");
    middle();
    KEEP_FRAME();
}

FRAME static void two_ways_in(int is_first)
{
    char buffer[90000];
    __asm__ volatile("" ::"r"(buffer) : "memory");
    if (is_first) {
        FOR_SECONDS(seconds)
        spin(1000000);
    } else {
        middle();
    }
    KEEP_FRAME();
}

FRAME static void directly(void)
{
    two_ways_in(1);
    KEEP_FRAME();
}

FRAME static void by_pointer(void (*function)(int))
{
    function(0);
    KEEP_FRAME();
}

FRAME static void pointed(void)
{
    void (*volatile pointer)(int) = two_ways_in;
    directly();
    by_pointer(pointer);
    KEEP_FRAME();
}

FRAME static void visit(void (*function)(void))
{
    char buffer[100000];
    __asm__ volatile("" ::"r"(buffer) : "memory");
    function();
    KEEP_FRAME();
}

FRAME static void between(void)
{
    visit(middle);
    KEEP_FRAME();
}

FRAME static void twice(void)
{
    visit(between);
    KEEP_FRAME();
}

FRAME static void briefly_huge(void)
{
    char buffer[100000];
    __asm__ volatile("" ::"r"(buffer) : "memory");
    spin(200000);
    KEEP_FRAME();
}

FRAME static void left(void)
{
    briefly_huge();
    KEEP_FRAME();
}

FRAME static void right(void)
{
    spin(200000);
    KEEP_FRAME();
}

/* By the time its stack can be read, this has mostly left the huge frame for other calls. */
FRAME static void restless(void)
{
    FOR_SECONDS(seconds)
    {
        left();
        right();
    }
}

FRAME static void untouched(void)
{
    char buffer[40000];
    __asm__ volatile("" ::"r"(buffer) : "memory");
    middle();
    KEEP_FRAME();
}

FRAME static void descend(int depth) // NOLINT(misc-no-recursion)
{
    volatile char padding[100];
    padding[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        middle();
    padding[1] = padding[0];
}

FRAME static void deep(void)
{
    descend(1999);
    KEEP_FRAME();
}

FRAME static void deeper(void)
{
    descend(4999);
    KEEP_FRAME();
}

FRAME static void deepest(void)
{
    descend(19999);
    KEEP_FRAME();
}

FRAME static void clocks(void)
{
    FOR_SECONDS(seconds)
    {
        struct timespec time;
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &time);
    }
}

FRAME static void stubs(void)
{
    FOR_SECONDS(seconds)
    for (int i = 0; i < 100000; i++)
        __asm__ volatile("" ::"r"(sched_getcpu()));
}

FRAME static void few_stubs(void)
{
    for (int i = 0; i < 50; i++)
        __asm__ volatile("" ::"r"(sched_getcpu()));
}

FRAME static void calls(void)
{
    FOR_SECONDS(seconds)
    for (int i = 0; i < 1000; i++)
        getppid();
}

FRAME static void crash(void)
{
    middle();
    raise(SIGSEGV);
    KEEP_FRAME();
}

/* Says when it has done its work, and then waits for a signal. */
FRAME static void waits(void)
{
    middle();
    say_ready();
    sleep(60);
    KEEP_FRAME();
}

MAIN_WITH_WAYS(WAY(middle), WAY(split), WAY(inlined), WAY(aligned), WAY(callback), WAY(signalled),
               WAY(alternate), WAY(noreturn), WAY(threads), WAY(churn), WAY(forks), WAY(huge),
               WAY(pointed), WAY(twice), WAY(restless), WAY(untouched), WAY(deep), WAY(deeper),
               WAY(deepest), WAY(clocks), WAY(stubs), WAY(few_stubs), WAY(calls), WAY(crash),
               WAY(waits))
