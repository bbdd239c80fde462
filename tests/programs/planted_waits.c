/* Waits whose causes are known. Where it matters, a function prints the microseconds it waited. */
#include "ways.h"

#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POOL = 16,
    TURNS = 6,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static int is_over, turn, contended_turn;
static int there[2], back[2];

/* Its differences are time off the CPU. */
static double off_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9 - thread_seconds();
}

#define TIME_INTO(sum, call)            \
    do {                                \
        double began = off_seconds();   \
        call;                           \
        (sum) += off_seconds() - began; \
    } while (0)

#define WAITS(name, call)        \
    FRAME static void name(void) \
    {                            \
        call;                    \
        KEEP_FRAME();            \
    }

static void get_byte(int fd)
{
    char byte;
    if (read(fd, &byte, 1) != 1)
        exit(1);
}

static void put_byte(int fd)
{
    if (write(fd, "", 1) != 1)
        exit(1);
}

static pthread_t start(void *(*function)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    return thread;
}

WAITS(tiny_nap, usleep(100))
WAITS(other_tiny_nap, usleep(100))
WAITS(longer_nap, usleep(5000))

/* Tiny naps make up about three quarters of its waiting. */
FRAME static void naps(void)
{
    double tiny = 0;
    double other = 0;
    double longer = 0;
    for (int round = 0; round < 40; round++) {
        for (int i = 0; i < 25; i++) {
            for (int again = 0; again < 3; again++)
                TIME_INTO(tiny, tiny_nap());
            TIME_INTO(other, other_tiny_nap());
        }
        TIME_INTO(longer, longer_nap());
    }
    printf("tiny_nap %.0f\nother_tiny_nap %.0f\nlonger_nap %.0f\n", tiny * 1e6, other * 1e6,
           longer * 1e6);
}

FRAME static void *await_work(void *unused)
{
    pthread_mutex_lock(&pool_lock);
    while (!is_over)
        pthread_cond_wait(&work, &pool_lock);
    pthread_mutex_unlock(&pool_lock);
    return unused;
}

static void with_idle_pool(void (*function)(void))
{
    pthread_t pool[POOL];
    for (int i = 0; i < POOL; i++)
        pool[i] = start(await_work);
    function();
    pthread_mutex_lock(&pool_lock);
    is_over = 1;
    pthread_cond_broadcast(&work);
    pthread_mutex_unlock(&pool_lock);
    for (int i = 0; i < POOL; i++)
        pthread_join(pool[i], NULL);
}

static void await_value(const int *value, int wanted)
{
    while (__atomic_load_n(value, __ATOMIC_ACQUIRE) < wanted)
        usleep(500);
}

WAITS(take_lock, pthread_mutex_lock(&lock))
WAITS(sleep_without_lock, usleep(50000))

FRAME static void hold_lock(int number)
{
    pthread_mutex_lock(&lock);
    __atomic_store_n(&turn, number, __ATOMIC_RELEASE);
    usleep(50000);
    pthread_mutex_unlock(&lock);
    KEEP_FRAME();
}

FRAME static void *contender(void *unused)
{
    for (int i = 1; i <= TURNS; i++) {
        await_value(&turn, i);
        take_lock();
        pthread_mutex_unlock(&lock);
        __atomic_store_n(&contended_turn, i, __ATOMIC_RELEASE);
    }
    return unused;
}

FRAME static void *bystander(void *unused)
{
    for (int i = 0; i < TURNS; i++)
        sleep_without_lock();
    return unused;
}

static void contend(void)
{
    pthread_t threads[] = {start(contender), start(bystander)};
    for (int i = 1; i <= TURNS; i++) {
        hold_lock(i);
        await_value(&contended_turn, i);
    }
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

FRAME static void holder(void)
{
    with_idle_pool(contend);
}

WAITS(read_pipe, get_byte(there[0]))
WAITS(read_socket, get_byte(back[0]))
WAITS(await_child, wait(NULL))
WAITS(stall, usleep(200000))

/* Each wait is a good part of the thread's life, and none is most of it. */
FRAME static void kinds(void)
{
    if (pipe(there) < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, back) < 0)
        exit(1);
    if (fork() == 0) {
        usleep(150000);
        put_byte(there[1]);
        usleep(150000);
        put_byte(back[1]);
        usleep(150000);
        _exit(0);
    }
    read_pipe();
    read_socket();
    await_child();
    stall();
}

WAITS(await_ping, get_byte(there[0]))
WAITS(await_third_ping, get_byte(there[0]))
WAITS(await_pong, get_byte(back[0]))

static long rounds;

FRAME static void *ponger(void *unused)
{
    for (long i = 0; i < rounds; i++) {
        (i % 3 == 2 ? await_third_ping : await_ping)();
        put_byte(back[1]);
    }
    return unused;
}

/* The argument is the number of rounds. A stall comes in the middle. */
FRAME static void ping_pong(void)
{
    rounds = (long)seconds;
    if (pipe(there) < 0 || pipe(back) < 0)
        exit(1);
    double began = off_seconds();
    pthread_t thread = start(ponger);
    for (long i = 0; i < rounds; i++) {
        if (i == rounds / 2)
            stall();
        put_byte(there[1]);
        await_pong();
    }
    pthread_join(thread, NULL);
    printf("thread %d\nping_pong %.0f\n", getpid(), (off_seconds() - began) * 1e6);
}

/* One long run among short waits. */
FRAME static void burst(void)
{
    for (int i = 0; i < 400; i++) {
        tiny_nap();
        if (i == 200)
            middle();
    }
}

MAIN_WITH_WAYS(WAY(naps), WAY(holder), WAY(kinds), WAY(ping_pong), WAY(burst))
