/* Measures known work with this machine's counters, and compares the results with the truth. */
#ifndef CLI_INSPECT_DOCTOR_SELF_TEST_H
#define CLI_INSPECT_DOCTOR_SELF_TEST_H

#include <stdbool.h>

/* Prints a line for each check. False if a result was wrong, or nothing could be checked. */
bool doctor_self_test(void);

#endif
