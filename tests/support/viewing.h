/* Looking at perflet's output as a user does: on a terminal, or in a browser. */
#ifndef TESTS_SUPPORT_VIEWING_H
#define TESTS_SUPPORT_VIEWING_H

#include "test.h"

#define report_with(...) output_of("./perflet", "report", __VA_ARGS__)

/* What a shell command that must succeed writes to a terminal, with plain newlines. */
char *on_terminal(unsigned short columns, const char *command);

#define has_node_tool(package) (access(SOURCE_DIRECTORY "/viewer/node_modules/" package, F_OK) == 0)

/* Runs the case of tests/browser/SCRIPT that has the name of the calling test. */
#define check_in_browser(script) run_browser_script(__func__, script, __func__)
/* Runs all its cases, which saves starting a browser for each. */
#define check_all_in_browser(script) run_browser_script(__func__, script, NULL)
void run_browser_script(const char *test, const char *script, const char *name);

#endif
