#include "language/table.h"

#include "language/cpython/cpython.h"
#include "language/hotspot/hotspot.h"
#include "language/unread.h"
#include "language/v8/v8.h"

const struct pfl_language_row pfl_language_table[PFL_LANGUAGE_NUMBERS] = {
    [1] = {"[python]", &pfl_cpython_language},

    [2] = {"[java]", &pfl_hotspot_language},

    [3] = {"[javascript]", &pfl_v8_language},

    [13] = {.language = &pfl_ruby_language},   [14] = {.language = &pfl_php_language},
    [15] = {.language = &pfl_perl_language},
};
