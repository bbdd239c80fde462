/* Recording with the program, and reading what it reports. */
#ifndef TESTS_SUPPORT_RECORDING_H
#define TESTS_SUPPORT_RECORDING_H

#include "test.h"

#include <perflet/profile.h>

/* Records into a fresh perf.data, and fails the test unless that succeeds. */
struct process record_words(const struct launch *launch, const char *const *words);
#define record_with(launch, ...) record_words(launch, WORDS(__VA_ARGS__))
#define record(...) record_with(NULL, __VA_ARGS__)

/* Records a running process while it uses so many seconds of CPU time, and then kills it. */
struct process record_and_stop_words(const struct launch *launch, struct process target,
                                     const char *seconds, const char *const *options);
#define record_and_stop(launch, target, seconds, ...) \
    record_and_stop_words(launch, target, seconds, WORDS(__VA_ARGS__))

/* The folded report of perf.data, with further options. */
#define folded_with(...) output_of("./perflet", "report", "--format=folded", __VA_ARGS__)
#define folded() folded_with("--input=perf.data")

/* The samples of the folded lines whose stack matches an extended regular expression. */
long samples_matching(const char *lines, const char *pattern);

/* Of the samples that match `among`, there are enough, and this share matches `pattern`. */
void expect_share(const char *lines, const char *among, const char *pattern, double least,
                  double most);
#define expect_all(lines, among, pattern) expect_share(lines, among, pattern, 1, 1)

/* The profile of perf.data, which stays open until the next call. */
struct perflet_profile *open_profile(void);
const struct perflet_summary *open_summary(void);

/* Starts a command, and returns when it or a child has made the file "ready". */
struct process start_until_ready(const struct launch *launch, const char *const *words);

/* Compiles a file of tests/programs as distributions do, with further words. False if that fails.
 */
bool compile_words(const char *compiler, const char *source, const char *const *words);
#define compile(compiler, source, ...) compile_words(compiler, source, WORDS(__VA_ARGS__))
#define PROGRAMS SOURCE_DIRECTORY "/tests/programs/"

#define need_x86_64() skip_unless(access("assembly", X_OK) == 0, "it has x86-64 code")

/* A sample may catch an interrupt on top of the function that it hit. */
#define IN_SPIN ";spin(;|$)"

/* How a stack begins in the main thread. The middle one has a name only with libc's debug file. */
#define FROM_MAIN ";_start;__libc_start_main;[^;]+;main"

#endif
