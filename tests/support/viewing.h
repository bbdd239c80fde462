/* Looking at perflet's output as a user does: on a terminal, or in a browser. */
#ifndef TESTS_SUPPORT_VIEWING_H
#define TESTS_SUPPORT_VIEWING_H

#include "test.h"

#define report_with(...) output_of("./perflet", "report", __VA_ARGS__)

/* What a shell command that must succeed writes to a terminal, with plain newlines. */
char *on_terminal(unsigned short columns, const char *command);

#define NODE_TOOL(name) SOURCE_DIRECTORY "/viewer/node_modules/.bin/" name

/* Runs the case of tests/browser/SCRIPT that has the name of the calling test. */
#define check_in_browser(script) check_case_in_browser(script, __func__)
void check_case_in_browser(const char *script, const char *test);

#endif
