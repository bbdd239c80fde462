/* Running programs, for the tests and the benchmark. A failure of the machinery itself aborts. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

struct launch {
    bool as_user;      /* as nobody, if we are root */
    bool own_group;    /* like a shell's job */
    long refused_call; /* a system call that seccomp answers with EPERM */
    struct {
        int resource;
        rlim_t value; /* 0 for no change */
    } limit;
};

struct process {
    double started;
    pid_t pid;
    int out_fd, err_fd;
    /* After finish(): */
    int status; /* the exit code, or minus the signal */
    char *out, *err;
    double seconds;
    long peak_kib;
};

/* Words end with NULL. `launch` may be NULL. */
struct process start_words(const struct launch *launch, const char *const *words);
struct process finish(struct process process);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define start(launch, ...) start_words(launch, WORDS(__VA_ARGS__))
#define run_with(launch, ...) finish(start(launch, __VA_ARGS__))
#define run(...) run_with(NULL, __VA_ARGS__)

/* `first` and then `second` make one command line. */
struct process start_joined(const struct launch *launch, const char *const *first,
                            const char *const *second);
#define run_joined(...) finish(start_joined(__VA_ARGS__))

/* Gives up root, if we have it, for good. */
void become_user(void);
double now(void);

/* These strings, and a process's output, last until the program ends. */
char *format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
char *read_file(const char *path, size_t *size);
void write_file(const char *path, const void *bytes, size_t size);

/*
 * Moves into a new directory that every user can write, and that goes away at exit. It holds copies
 * of perflet, the examples, the test programs and the workloads.
 */
void enter_scratch(void);

#endif
