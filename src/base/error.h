/* Filling in a caller's error, which may be NULL. */
#ifndef PFL_BASE_ERROR_H
#define PFL_BASE_ERROR_H

#include "base/macros.h"

#include <perflet/base.h>

#include <errno.h>

void pfl_error_set(struct perflet_error *error, int code, const char *format, ...) PFL_PRINTF(3);
void pfl_error_remedy(struct perflet_error *error, const char *format, ...) PFL_PRINTF(2);

/* Like pfl_error_set(), with ": " and the text of `code` after the message. */
void pfl_error_set_system(struct perflet_error *error, int code, const char *format, ...)
    PFL_PRINTF(3);

/* errno, never zero, so that its negation is always a failure. */
static inline int pfl_errno(void)
{
    int code = errno;
    return code > 0 ? code : EIO;
}

/* These set the error and yield the value to return. As macros, analysers see that it is < 0. */
#define pfl_fail(error, code, ...) (pfl_error_set(error, code, __VA_ARGS__), -(code))
#define pfl_fail_memory(error) pfl_fail(error, ENOMEM, "out of memory")
#define pfl_fail_errno(error, ...)                       \
    __extension__({                                      \
        int code_ = pfl_errno();                         \
        pfl_error_set_system(error, code_, __VA_ARGS__); \
        -code_;                                          \
    })

#endif
