#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pfl_error_set(struct perflet_error *error, int code, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    pfl_text_format(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = code;
    error->remedy[0] = '\0';
}

void pfl_error_set_system(struct perflet_error *error, int code, const char *format, ...)
{
    char what[400]; /* leaves room for the cause, however long a path is */
    va_list arguments;
    va_start(arguments, format);
    pfl_text_format(what, sizeof what, format, arguments);
    va_end(arguments);
    pfl_error_set(error, code, "%s: %s", what, strerror(code));
}

void pfl_error_remedy(struct perflet_error *error, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    pfl_text_format(error->remedy, sizeof error->remedy, format, arguments);
    va_end(arguments);
}
