#include "language/table.h"

#include "language/cpython/cpython.h"
#include "language/hotspot/hotspot.h"
#include "language/v8/v8.h"

/* These are only recognised, to tell their users why their functions are missing. */
static const struct pfl_language ruby = {
    .name = "Ruby",
    .symbol = "ruby_run_node",
    .advice =
        "rbspy shows them, and ruby --yjit-perf (3.3 and later) names those that it compiles"};
static const struct pfl_language php = {
    .name = "PHP", .symbol = "zend_execute", .advice = "phpspy or Excimer shows them"};
static const struct pfl_language perl = {
    .name = "Perl", .symbol = "Perl_runops_standard", .advice = "Devel::NYTProf shows them"};

const struct pfl_language_row pfl_language_table[PFL_LANGUAGE_NUMBERS] = {
    [1] = {"[python]", &pfl_cpython_language},
    [2] = {"[java]", &pfl_hotspot_language},
    [3] = {"[javascript]", &pfl_v8_language},
    [13] = {NULL, &ruby},
    [14] = {NULL, &php},
    [15] = {NULL, &perl},
};
