/* cmocka, and what most tests add to it. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include "process.h"

#include <perflet/base.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE cmocka_unit_test
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define RUN_TESTS(...)                                    \
    int main(int argc, char **argv)                       \
    {                                                     \
        const struct CMUnitTest tests[] = {__VA_ARGS__};  \
        if (argc > 1)                                     \
            cmocka_set_test_filter(argv[1]);              \
        if (argc > 2)                                     \
            cmocka_set_skip_filter(argv[2]);              \
        enter_scratch();                                  \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }

/* Unlike cmocka's own, this is known to analysers not to return from a failure. */
#define expect(condition, ...)                   \
    do {                                         \
        if (!(condition)) {                      \
            fail_msg("%s", format(__VA_ARGS__)); \
            abort();                             \
        }                                        \
    } while (0)

/* For a call that was given `&error`. */
extern struct perflet_error error;
#define expect_ok(call) expect((call) >= 0, "%s: %s", #call, error.message)

#define expect_text(text, part) expect(strstr(text, part), "no \"%s\" in:\n%s", part, text)
#define expect_no_text(text, part) expect(!strstr(text, part), "\"%s\" in:\n%s", part, text)
#define expect_status(process, wanted)                                                       \
    expect((process).status == (wanted), "status %d, not %d:\n%s", (process).status, wanted, \
           (process).err)

/* The output of a command that must succeed. */
char *output_of_words(const char *const *words);
#define output_of(...) output_of_words(WORDS(__VA_ARGS__))
#define shell(line) output_of("sh", "-ec", line)

/* Before a command with many busy threads, so that it starves no test that samples beside it. */
#define YIELDING "nice", "-n", "10"

/* Kills a process and reaps it. */
void stop(struct process process);

/* Whether all threads of a process wait for something other than a CPU or a disk. */
bool is_asleep(pid_t pid);

/* Polls for up to a minute. */
#define wait_until(condition)                                   \
    for (double end_ = now() + 60; !(condition); usleep(10000)) \
    expect(now() < end_, "never true: %s", #condition)
#define wait_for_file(path) wait_until(access(path, F_OK) == 0)

#define skip_unless(condition, reason) skip_test_unless(condition, __func__, reason)
void skip_test_unless(bool condition, const char *test, const char *reason);

/* A sanitizer brings its own allocator, and needs address space and descriptors. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED 1
#elif defined(__has_feature)
#define IS_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define IS_SANITIZED 0
#endif
#define need_no_sanitizer() skip_unless(!IS_SANITIZED, "it cannot run under a sanitizer")

bool has_program(const char *name);
#define need_program(name) skip_unless(has_program(name), format("%s is not installed", name))

enum permission {
    MAY_SAMPLE,
    MAY_SAMPLE_AS_USER,
    MAY_SAMPLE_KERNEL,
    MAY_SAMPLE_KERNEL_AS_USER,
    MAY_SAMPLE_CYCLES,
    MAY_DEFER_CHAINS,
};

/* Asks the kernel directly, without the library. */
bool may(enum permission permission);
#define need_sampling() skip_unless(may(MAY_SAMPLE), "perf_event_open is not permitted")
#define need_sampling_as_user() \
    skip_unless(may(MAY_SAMPLE_AS_USER), "perf_event_open is not permitted to ordinary users")

/* Evaluates a Python expression over `rows`, the JSON objects on the lines of a text, and prints
 * it. */
char *query_json(const char *lines, const char *expression);

size_t count_text(const char *text, const char *part);

/* In this extended regular expression, ^ and $ match at each line, and a dot at no newline. */
bool has_match(const char *text, const char *pattern);
#define expect_match(text, pattern) \
    expect(has_match(text, pattern), "no /%s/ in:\n%s", pattern, text)

/* Uses this much of the thread's CPU time, nearly all of it in user space. */
void burn(double seconds);

/* The same numbers in every run. */
uint64_t random_word(void);
static inline uint64_t random_below(uint64_t bound)
{
    return random_word() % bound;
}

#endif
