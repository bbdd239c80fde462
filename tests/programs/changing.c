/* Programs whose code changes in ways that a recorder's records do not show. */
#include "ways.h"

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WAITERS = 300,
};

static void *library;
static void (*enter)(void (*)(void));

static void load(const char *path)
{
    if (library)
        dlclose(library);
    library = dlopen(path, RTLD_NOW);
    if (!library)
        errx(1, "%s", dlerror());
    enter = dlsym(library, "enter");
}

FRAME static void with_red(void)
{
    enter(middle);
    KEEP_FRAME();
}

FRAME static void with_blue(void)
{
    enter(middle);
    KEEP_FRAME();
}

static void wait_for(const char *path)
{
    while (access(path, F_OK) != 0)
        usleep(2000);
}

static void stay_on_this_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
}

/* Once the test has stopped the recorder, this fills the ring to its last bytes. */
static void begin_gap(void)
{
    char name[16];
    stay_on_this_cpu();
    say_ready();
    wait_for("stopped");
    prctl(PR_GET_NAME, name);
    for (int i = 0; i < 60000; i++)
        prctl(PR_SET_NAME, name);
}

static void end_gap(void)
{
    fclose(fopen("changed", "w"));
    wait_for("continued");
}

FRAME static void lost_library(void)
{
    load("./red.so");
    with_red();
    begin_gap();
    load("./blue.so");
    end_gap();
    with_blue();
}

FRAME static void lost_name(void)
{
    begin_gap();
    prctl(PR_SET_NAME, "renamed");
    end_gap();
    middle();
    KEEP_FRAME();
}

FRAME static void lost_fork(void)
{
    begin_gap();
    if (fork() != 0)
        _exit(wait(NULL) < 0);
    end_gap();
    middle();
    KEEP_FRAME();
}

FRAME static void after_exec(void)
{
    end_gap();
    middle();
    KEEP_FRAME();
}

FRAME static void lost_exec(void)
{
    begin_gap();
    execl("./successor", "./successor", "after_exec", NULL);
}

/* It ends before anyone could look at it. */
FRAME static void lost_and_gone(void)
{
    load("./red.so");
    stay_on_this_cpu();
    say_ready();
    wait_for("stopped");
    pid_t child = fork();
    if (child == 0) {
        begin_gap();
        cpu_set_t others;
        memset(&others, 0xff, sizeof others);
        CPU_CLR(sched_getcpu(), &others);
        load("./blue.so");
        sched_setaffinity(0, sizeof others, &others);
        with_blue();
        _exit(0);
    }
    waitpid(child, NULL, 0);
    end_gap();
}

static pthread_barrier_t barrier;

FRAME static void *worker(void *unused)
{
    FILE *file = fopen("tid", "w");
    fprintf(file, "%d", gettid());
    fclose(file);
    say_ready();
    wait_for("perf.data");
    with_red();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    with_blue();
    return unused;
}

FRAME static void other_thread(void)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    load("./red.so");
    pthread_create(&thread, NULL, worker, NULL);
    pthread_barrier_wait(&barrier);
    load("./blue.so");
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
}

static long waited; /* microseconds, by all */

FRAME static void first_wait(void)
{
    pthread_barrier_wait(&barrier);
    KEEP_FRAME();
}

FRAME static void second_wait(void)
{
    usleep(1500000);
    KEEP_FRAME();
}

static void *waiter(void *unused)
{
    struct timespec times[2];
    clock_gettime(CLOCK_MONOTONIC, &times[0]);
    first_wait();
    second_wait();
    clock_gettime(CLOCK_MONOTONIC, &times[1]);
    __atomic_add_fetch(&waited,
                       (times[1].tv_sec - times[0].tv_sec) * 1000000 +
                           (times[1].tv_nsec - times[0].tv_nsec) / 1000,
                       __ATOMIC_RELAXED);
    return unused;
}

/* Threads go from one wait to another, and no record tells. */
FRAME static void lost_switches(void)
{
    pthread_t threads[WAITERS];
    stay_on_this_cpu();
    pthread_barrier_init(&barrier, NULL, WAITERS + 1);
    prctl(PR_SET_NAME, "waiter");
    for (int i = 0; i < WAITERS; i++) {
        pthread_create(&threads[i], NULL, waiter, NULL);
        usleep(1000);
    }
    prctl(PR_SET_NAME, "leader");
    usleep(300000);
    begin_gap();
    pthread_barrier_wait(&barrier);
    usleep(50000);
    end_gap();
    for (int i = 0; i < WAITERS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", waited);
}

struct code {
    void *inside;
    char *start;
    size_t size;
};

static int find_code(struct dl_phdr_info *object, size_t size, void *found)
{
    struct code *code = found;
    size_t page = (size_t)getpagesize();
    for (size_t i = 0; size && i < object->dlpi_phnum; i++) {
        uintptr_t start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
        uintptr_t end = start + object->dlpi_phdr[i].p_memsz;
        if (object->dlpi_phdr[i].p_type == PT_LOAD &&
            (uintptr_t)code->inside - start < end - start) {
            code->start = (char *)(start & -page);
            code->size = ((end + page - 1) & -page) - (start & -page);
        }
    }
    return 0;
}

static char *copy_code(struct code *code, int fd)
{
    dl_iterate_phdr(find_code, code);
    if (fd >= 0 && ftruncate(fd, (off_t)code->size) < 0)
        err(1, "ftruncate");
    char *copy = mmap(NULL, code->size, PROT_READ | PROT_WRITE,
                      fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    return memcpy(copy, code->start, code->size);
}

/* The ways in which programs put their code into huge pages. */
FRAME static void remapped(void)
{
    struct code code = {.inside = (void *)middle};
    char *copy = copy_code(&code, -1);
    mprotect(copy, code.size, PROT_READ | PROT_EXEC);
    if (mremap(copy, code.size, code.size, MREMAP_MAYMOVE | MREMAP_FIXED, code.start) == MAP_FAILED)
        err(1, "mremap");
    mprotect(code.start, code.size, PROT_READ | PROT_WRITE | PROT_EXEC);
    mprotect(code.start, code.size, PROT_READ | PROT_EXEC);
    say_ready();
    middle();
    KEEP_FRAME();
}

FRAME static void from_memory_file(void)
{
    struct code code = {.inside = (void *)middle};
    int fd = memfd_create("text", 0);
    copy_code(&code, fd);
    if (mmap(code.start, code.size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0) ==
        MAP_FAILED)
        err(1, "mmap");
    middle();
    KEEP_FRAME();
}

/* The copy is made well after the mapping. */
FRAME static void copied_late(void)
{
    load("./red.so");
    struct code code = {.inside = (void *)enter};
    const char *copy = copy_code(&code, -1);
    if (mmap(code.start, code.size, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        err(1, "mmap");
    usleep(100000);
    memcpy(code.start, copy, code.size);
    with_red();
    _exit(0);
}

/* Not a copy: other code takes the place of a library that is gone. */
FRAME static void replaced(void)
{
    /* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
    static const uint8_t generated[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    load("./red.so");
    struct code code = {.inside = (void *)enter};
    dl_iterate_phdr(find_code, &code);
    dlclose(library);
    if (mmap(code.start, code.size, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        err(1, "mmap");
    memcpy(enter, generated, sizeof generated);
    with_red();
}

MAIN_WITH_WAYS(WAY(lost_library), WAY(lost_name), WAY(lost_fork), WAY(lost_exec), WAY(after_exec),
               WAY(lost_and_gone), WAY(other_thread), WAY(lost_switches), WAY(remapped),
               WAY(from_memory_file), WAY(copied_late), WAY(replaced))
