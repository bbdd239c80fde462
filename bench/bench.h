/* What the parts of the benchmark share. They run in a scratch directory, and exit on a failure. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "watch.h"
#include "workloads.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* perf is spared its scan for BPF programs, and the copying of binaries. */
#define PERF_RECORD "perf", "record", "-q", "-N", "--no-bpf-event"
#define SAMPLY BUILD_DIRECTORY "/samply/bin/samply"

enum {
    MOST_RUNS = 64,
};

extern int runs; /* of each measurement */

struct series {
    double values[MOST_RUNS];
    int count;
};

void series_add(struct series *series, double value);
double series_median(struct series *series);

/* The median and, in brackets, the least and the greatest, each times `scale`. */
const char *series_text(struct series *series, double scale, int decimals);

struct process succeeded(struct process process);

/* The number that a shell command prints. */
double number_from(const char *line);

/* The first field of that name in the JSON report of a recording. */
double reported(const char *recording, const char *field);

/* False, after saying that it is skipped, if the program is not installed. */
bool has_peer(const char *program);

struct runner {
    const char *name; /* NULL for one that is left out */
    const char *line; /* for the shell; what it prints is dropped */
    struct series seconds, megabytes;
};

/* Runs them in turns, and prints each one's time, its ratio to the first, and its peak memory. */
void race(const char *title, struct runner *runners, size_t count);

/* Says whether two answers agree, and makes the benchmark fail at its end if not. */
void agree(const char *what, double ours, double theirs, double tolerance);

/* Prints the recorder's CPU time as a share of the command's, with and without its language. */
void compare_readers(const char *title, const char *const *command);

/* Records tests/programs/crowd.c with that count and with ten times as many, and prints the costs.
 */
void grow(const char *title, const char *const *recorder, const char *way, long count);

void bench_reading(void);
void bench_large(void);
void bench_symbolize(void);
void bench_stacks(void);
void bench_overhead(void);
void bench_inference(void);
void bench_unwinding(void);
void bench_library(void);
void bench_python(void);
void bench_java(void);
void bench_node(void);
void bench_heap(void);
void bench_spans(void);
void bench_waits(void);
void bench_soak(void);
void bench_agent(void);
void bench_agent_hour(void);
void bench_fleet(void);

#endif
