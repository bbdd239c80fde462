#include "viewing.h"

#include <pty.h>
#include <sys/wait.h>

char *on_terminal(unsigned short columns, const char *command)
{
    int terminal;
    struct winsize size = {.ws_row = 50, .ws_col = columns};
    pid_t child = forkpty(&terminal, NULL, NULL, &size);
    expect(child >= 0, "no terminal: %s", strerror(errno));
    if (child == 0) {
        setenv("TERM", "xterm", 1);
        unsetenv("NO_COLOR");
        execlp("sh", "sh", "-c", format("stty -onlcr; %s", command), NULL);
        _exit(127);
    }
    char *text = format("%s", "");
    char chunk[4096];
    for (ssize_t got; (got = read(terminal, chunk, sizeof chunk)) > 0;)
        text = format("%s%.*s", text, (int)got, chunk);
    int status = -1;
    waitpid(child, &status, 0);
    close(terminal);
    expect(status == 0, "%s failed:\n%s", command, text);
    return text;
}

void run_browser_script(const char *test, const char *script, const char *name)
{
    const char *chromium = getenv("PERFLET_CHROMIUM") ?: "chromium-headless-shell";
    skip_test_unless(has_program(chromium), test, format("%s is not installed", chromium));
    skip_test_unless(has_node_tool("playwright-core"), test,
                     "Playwright is not installed; see scripts/node-tools");
    struct process node =
        run(YIELDING, "node", format(SOURCE_DIRECTORY "/tests/browser/%s", script), name);
    fputs(node.err, stderr);
    assert_int_equal(node.status, 0);
}
