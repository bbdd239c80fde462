/* Processes and threads that come, go and change while they reach spin(). */
#include "ways.h"

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

FRAME static void first_child(void)
{
    middle();
    KEEP_FRAME();
}

FRAME static void brood(void)
{
    for (int i = 0; i < 300; i++) {
        if (fork() == 0) {
            first_child();
            _exit(0);
        }
        wait(NULL);
    }
}

static void run_plugin(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        errx(1, "%s", dlerror());
    void (*enter)(void (*)(void)) = dlsym(library, "enter");
    printf("%p\n", (void *)enter);
    enter(middle);
    dlclose(library);
}

FRAME static void with_red(void)
{
    run_plugin("./red.so");
    KEEP_FRAME();
}

FRAME static void with_blue(void)
{
    run_plugin("./blue.so");
    KEEP_FRAME();
}

FRAME static void plugins(void)
{
    for (int i = 0; i < 50; i++) {
        with_red();
        with_blue();
    }
}

/* Like a server that is upgraded: its files go while it runs. */
FRAME static void orphaned(void)
{
    char path[4096] = "";
    void *library = dlopen("./red.so", RTLD_NOW);
    if (!library || readlink("/proc/self/exe", path, sizeof path - 1) < 0 || unlink(path) < 0 ||
        unlink("red.so") < 0)
        err(1, "cannot lose its files");
    say_ready();
    ((void (*)(void (*)(void)))dlsym(library, "enter"))(middle);
    KEEP_FRAME();
}

FRAME static void *survivor(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    say_ready();
    run_plugin("./red.so");
    return NULL;
}

FRAME static void headless(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, survivor, (void *)pthread_self());
    pthread_exit(NULL);
}

FRAME static void *sleeper(void *unused)
{
    sleep(60);
    return unused;
}

FRAME static void *worker(void *unused)
{
    middle();
    return unused;
}

FRAME static void crowd(void)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    for (int i = 0; i < 1000; i++)
        if (pthread_create(&thread, &small, sleeper, NULL))
            errx(1, "cannot start thread %d", i);
    pthread_create(&thread, NULL, worker, NULL);
    say_ready();
    pthread_join(thread, NULL);
}

/* Each thread starts the next and then works, so one that is missed hides all after it. */
FRAME static void *runner(void *unused)
{
    static int laps;
    pthread_t next;
    FOR_SECONDS(0.002)
    spin(100000);
    if (++laps < seconds / 0.002 && pthread_create(&next, NULL, runner, NULL) == 0)
        pthread_detach(next);
    return unused;
}

FRAME static void relay(void)
{
    pthread_t thread;
    say_ready();
    pthread_create(&thread, NULL, runner, NULL);
    pthread_exit(NULL);
}

/* The same, at a pace at which a good part of the time goes to clone(). */
static void *sprinter(void *unused)
{
    pthread_t next;
    FOR_SECONDS(0.0005)
    spin(1000);
    if (pthread_create(&next, NULL, sprinter, NULL) == 0)
        pthread_detach(next);
    return unused;
}

static void sprint(void)
{
    sprinter(NULL);
    say_ready();
    sleep((unsigned)seconds);
}

FRAME static void pair(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    say_ready();
    first_child();
    KEEP_FRAME();
}

/* As the first process of a pid namespace, runs two programs under one pid. */
FRAME static void reuse(void)
{
    static const char *const programs[][2] = {{"./known", "noreturn"},
                                              {"./known-static", "inlined"}};
    for (int i = 0; i < 2; i++) {
        FILE *last = fopen("/proc/sys/kernel/ns_last_pid", "w");
        if (!last || fputs("99", last) < 0 || fclose(last) != 0)
            err(3, "cannot choose a pid");
        pid_t child = fork();
        if (child == 0)
            _exit(execl(programs[i][0], programs[i][0], programs[i][1], NULL));
        printf("%d\n", wait(NULL));
        fflush(stdout);
    }
}

FRAME static void coroutine(void)
{
    static char stack[1 << 16];
    ucontext_t outside;
    ucontext_t inside;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inside.uc_link = &outside;
    makecontext(&inside, first_child, 0);
    swapcontext(&outside, &inside);
}

FRAME static void long_call(void)
{
    static char buffer[32 << 20];
    FILE *zeros = fopen("/dev/zero", "r");
    if (!zeros || read(fileno(zeros), buffer, sizeof buffer) < 0)
        err(1, "/dev/zero");
    fclose(zeros);
}

/* Long system calls, while another thread moves this one between CPUs. */
FRAME static void *herder(void *moved)
{
    cpu_set_t allowed;
    cpu_set_t one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0;; cpu = (cpu + 1) % CPU_SETSIZE) {
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (CPU_ISSET(cpu, &allowed) && !pthread_setaffinity_np((pthread_t)moved, sizeof one, &one))
            usleep(2000);
    }
    return NULL;
}

FRAME static void wanders(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, herder, (void *)pthread_self());
    FOR_SECONDS(seconds)
    long_call();
}

FRAME static void endless_call(void)
{
    static char buffer[1 << 20];
    static struct iovec parts[1024];
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        parts[i] = (struct iovec){buffer, sizeof buffer};
    for (int fd = open("/dev/urandom", O_RDONLY);
         readv(fd, parts, sizeof parts / sizeof *parts) > 0;)
        ;
}

FRAME static void *doomed(void *unused)
{
    endless_call();
    KEEP_FRAME();
    return unused;
}

/* The process ends while a thread is in a system call, which then never returns. */
FRAME static void cut_short(void)
{
    pthread_t thread;
    clockid_t clock;
    struct timespec used = {0};
    pthread_create(&thread, NULL, doomed, NULL);
    pthread_getcpuclockid(thread, &clock);
    while (clock_gettime(clock, &used) == 0 && !used.tv_sec && used.tv_nsec < 100000000)
        usleep(5000);
}

MAIN_WITH_WAYS(WAY(brood), WAY(plugins), WAY(orphaned), WAY(headless), WAY(crowd), WAY(relay),
               WAY(sprint), WAY(pair), WAY(reuse), WAY(coroutine), WAY(wanders), WAY(cut_short))
