/* What every Python must pass. `python` is the path of its program. */
#ifndef TESTS_SUPPORT_PYTHON_CHECKS_H
#define TESTS_SUPPORT_PYTHON_CHECKS_H

#include "recording.h"

/* The recorder of an ordinary user, or at least one without BPF. */
const struct launch *without_bpf(void);

/* Whether this machine lets BPF copy that Python's frames. It asks the kernel directly. */
bool has_exact_python(const char *python);

/* Puts tests/programs/known.py where every user can read it. */
void copy_habits(void);

/* Records a habit of known.py, and returns the folded report of what people see. */
const char *record_habit(const struct launch *launch, const char *python, const char *habit,
                         const char *seconds);

/* Skips the test if that Python has no headers. */
void check_layout(const char *test, const char *python);

void check_shares(const struct launch *launch, const char *python);
void check_routines(const struct launch *launch, const char *python);
void check_callback(const struct launch *launch, const char *python);
void check_generators(const struct launch *launch, const char *python);
void check_threads(const struct launch *launch, const char *python);
void check_recursion(const struct launch *launch, const char *python);

/* For one that has_exact_python(). */
void check_exact(const char *python);

#endif
