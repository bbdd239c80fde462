/*
 * Marks each request and its parts as spans, and asks for a dump after a slow one. Try:
 *
 *     perflet record --off-cpu -- ./spans
 *     perflet report --sort span
 *     perflet report --span query --event wall
 */
#include <perflet/span.h>

#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void work(long rounds)
{
    for (volatile long i = 0; i < rounds; i++)
        ;
}

static void handle_request(int number)
{
    perflet_span_begin("parse");
    work(50000);
    perflet_span_end();

    perflet_span_begin("query");
    work(150000);
    if (number == 700)
        usleep(200000);
    perflet_span_end();
}

int main(void)
{
    for (int number = 0; number < 1000; number++) {
        double began = seconds();
        perflet_span_begin("request");
        handle_request(number);
        perflet_span_end();
        if (seconds() - began > 0.15) {
            printf("request %d was slow\n", number);
            perflet_span_request_save();
        }
    }
    return 0;
}
