/* Recording with the program, and reading what it reports. */
#ifndef TESTS_SUPPORT_RECORDING_H
#define TESTS_SUPPORT_RECORDING_H

#include "test.h"

#include <perflet/profile.h>

/* Records into a fresh perf.data, and fails the test unless that succeeds. */
struct process record_words(const struct launch *launch, const char *const *words);
#define record_with(launch, ...) record_words(launch, WORDS(__VA_ARGS__))
#define record(...) record_with(NULL, __VA_ARGS__)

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

/* How a stack begins in the main thread. The middle one has a name only with libc's debug file. */
#define FROM_MAIN ";_start;__libc_start_main;[^;]+;main"

#endif
