/* Usage: marker WAY [COUNT]. Marks spans around known functions. */
#include "program.h"

#include <perflet/span.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORK(name)                         \
    FRAME static void name(double seconds) \
    {                                      \
        FOR_SECONDS(seconds)               \
        BUSY(20000);                       \
    }

WORK(parsing)
WORK(querying)
WORK(between)
WORK(idling)
WORK(helping)

FRAME static void stall(void)
{
    usleep(200000);
    KEEP_FRAME();
}

FRAME static void request(int stalls)
{
    perflet_span_begin("request");
    perflet_span_begin("parse");
    parsing(0.001);
    perflet_span_end();
    between(0.001);
    perflet_span_begin("query");
    querying(0.001);
    if (stalls)
        stall();
    perflet_span_end();
    perflet_span_end();
    idling(0.001);
}

static void *helper(void *name)
{
    perflet_span_begin(name);
    helping(0.1);
    return NULL;
}

static void requests(void)
{
    pthread_t thread;
    perflet_span_end(); /* too many do no harm */
    pthread_create(&thread, NULL, helper,
                   "<b>a name that is much longer than the 44 bytes which count");
    for (int i = 0; i < 100; i++)
        request(i == 70);
    pthread_join(thread, NULL);
}

static void forks(void)
{
    perflet_span_begin("parent");
    if (fork() == 0) {
        helper("child");
        _exit(0);
    }
    wait(NULL);
    perflet_span_end();
    idling(0.1);
}

/* Far more than a ring holds. The span that loses its end must not take in what follows. */
static void flood(void)
{
    perflet_span_begin("outer");
    between(0.05);
    perflet_span_begin("cut");
    close(creat("ready", 0644));
    while (access("go", F_OK) != 0)
        usleep(1000);
    for (int i = 0; i < 100000; i++) {
        perflet_span_begin("tiny");
        perflet_span_end();
    }
    perflet_span_end();
    idling(0.05);
    close(creat("done", 0644));
    while (access("on", F_OK) != 0)
        request(0);
}

/* Uses up the marks that are written without a recorder, and goes on until it is killed. */
static void serve(void)
{
    perflet_span_begin("serve");
    for (int i = 0; i < 20000; i++) {
        perflet_span_begin("early");
        perflet_span_end();
    }
    close(creat("ready", 0644));
    for (int i = 0; i < 15000; i++)
        request(0);
}

/* Asks twenty times, in the middle of a span that began long before. */
static void dumps(void)
{
    perflet_span_begin("serve");
    for (int i = 0; i < 22; i++) {
        request(0);
        usleep(50000);
    }
    for (int i = 0; i < 20; i++) {
        perflet_span_request_save();
        usleep(10000);
    }
}

static void cost(long spans)
{
    perflet_span_begin("first");
    double began = thread_seconds();
    for (long i = 0; i < spans; i++) {
        perflet_span_begin("request");
        perflet_span_end();
    }
    printf("%.1f\n", (thread_seconds() - began) * 1e9 / 2 / (double)spans);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"requests", requests},
                {"forks", forks},
                {"flood", flood},
                {"serve", serve},
                {"dumps", dumps}};
    if (argc == 3)
        cost(strtol(argv[2], NULL, 10));
    for (size_t i = 0; argc == 2 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].run();
    return 0;
}
