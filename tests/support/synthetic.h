/* Writes perf.data record by record, for fields that only a PMU gives. */
#ifndef TESTS_SUPPORT_SYNTHETIC_H
#define TESTS_SUPPORT_SYNTHETIC_H

#include "test.h"

#include <perflet/record.h>

/* Samples have an address, a thread and a time besides the attributes' fields. */
void synthetic_begin(struct perf_event_attr attr);

/* Each record comes a millisecond after the last. */
void synthetic_add(struct perflet_record record);

/* Names a process, and maps the code of a program that is not position-independent into it. */
void synthetic_exec(uint32_t pid, const char *program);
void synthetic_end(void);

/* The address of a symbol, according to nm. */
uint64_t address_of(const char *program, const char *symbol);

/* With single spaces, and none at the start of a line. */
char *squeezed(const char *text);

#endif
