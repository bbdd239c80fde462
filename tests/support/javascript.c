#include "javascript.h"

#include <signal.h>

#define IN_JAVASCRIPT ";(Builtins_[A-Za-z]*|\\(builtin\\)|repeat|t[0-9]*[$][a-z]*)"
#define UNNAMED "\\(unknown\\)|\\[anon\\]"
#define USER_TIME "-e", "cpu-clock:u"
#define ANY ";([^;]*;)*"

bool is_known_node(const char *node)
{
    static const char test[] = "process.arch == 'x64' && /^v2[024]\\./.test(process.version)";
    return has_program(node) && strcmp(output_of(node, "-p", test), "true\n") == 0;
}

const char *copy_of_calls(void)
{
    size_t size;
    const char *text = read_file(PROGRAMS "calls.js", &size);
    write_file("calls.js", text, size);
    unsetenv("NODE_EXTRA_CA_CERTS"); /* which makes starting take much longer */
    return "calls.js";
}

void expect_named_and_whole(const char *lines)
{
    expect_share(lines, IN_JAVASCRIPT, UNNAMED, 0, 0.01);
    expect_share(lines, IN_JAVASCRIPT, "^[^;]*;\\[truncated", 0, 0.02);
}

/* A frame that is cut off or has no name may be any function. */
static bool is_legal(char *stack)
{
    const char *caller = NULL;
    bool is_open = false;
    strsep(&stack, ";"); /* the thread */
    for (char *name; (name = strsep(&stack, ";"));) {
        is_open |= *name == '[' || !strncmp(name, "(unknown)", strlen("(unknown)"));
        name[strcspn(name, " ")] = '\0';
        char after_root = name[*name == 't' ? 1 + strspn(name + 1, "0123456789") : 0];
        if (*name != 't' || (after_root && after_root != '$'))
            continue;
        const char *last = strrchr(name, '$');
        size_t length = last ? (size_t)(last - name) : 0;
        bool fits = caller ? strlen(caller) == length && !strncmp(caller, name, length) : !last;
        if (!fits && !is_open)
            return false;
        caller = name;
        is_open = false;
    }
    return true;
}

void expect_legal_tangle(void)
{
    char *rest = folded_with("--exact");
    expect(samples_matching(rest, ";repeat;.*;t[0-9]*[$]") >= 20, "hardly any stack is exact");
    for (char *line; (line = strsep(&rest, "\n")) && *line;)
        expect(is_legal(format("%s", line)), "an illegal stack is marked exact: %s", line);
}

static size_t line_with(const char *comment)
{
    char *text = read_file("calls.js", NULL);
    *strstr(text, comment) = '\0';
    return count_text(text, "\n") + 1;
}

void check_tiers(const char *node)
{
    /* The interpreter, then the baseline compiler, Maglev where it is built in, and TurboFan. */
    bool has_maglev = *output_of(node, "-p", "process.config.variables.v8_enable_maglev") == '1';
    for (int tier = 0; tier < 4; tier += tier == 1 && !has_maglev ? 2 : 1) {
        record(USER_TIME, "-F", "4999", node, ROOMY_HEAP, format("--max-opt=%d", tier),
               copy_of_calls(), "tangle,lines", tier < 2 ? "150" : "250");
        expect_named_and_whole(folded());
        expect_legal_tangle();

        const char *lines = folded_with("--lines");
        expect_share(
            lines, ";calling .*;helper ",
            format(";calling [^;]*calls.js:%zu[^;]*;inlined [^;]*calls.js:%zu[^;]*;helper ",
                   line_with("// the outer call"), line_with("// the inner call")),
            0.98, 1);
        expect_share(lines, ";helper ",
                     format(";helper [^;]*calls.js:%zu", line_with("// the loop")), 0.8, 1);
    }
}

void check_moving_code(const char *node)
{
    record(USER_TIME, "-F", "2999", node, "--expose-gc", "--compact-on-every-full-gc",
           copy_of_calls(), "churn", "1000");
    expect_legal_tangle();
    expect_share(folded(), ";t[0-9]+;", ";t1[12];", 0, 0.9);
}

void check_fast_turns(const char *node, const struct launch *launch)
{
    record_with(launch, "-F", "4999", node, ROOMY_HEAP, copy_of_calls(), "split,routines", "900");
    const char *lines = folded();
    expect_named_and_whole(lines);
    expect_share(lines, ";split;repeat;.*;helper", ";seventy;share;helper", 0.67, 0.73);
    expect_share(lines, ";split;repeat;.*;helper", ";thirty;share;helper", 0.27, 0.33);
    expect_share(lines, ";routines;.*IndexOfString", ";searches;", 0.99, 1);
    expect_share(lines, ";routines;.*StringSlice", ";encodes;", 0.99, 1);
}

void check_foreign_frames(const char *node)
{
    expect(compile("cc", "addon.c", "-shared", "-fPIC", "-o", "addon.node"), "no addon");
    record(USER_TIME, "-F", "1999", node, copy_of_calls(), "regexp,wasm,addon,deep,workers", "200");
    const char *lines = folded();
    expect_share(lines, "regular expression", ";_start" ANY "matches" ANY "\\(regular", 0.98, 1);
    expect_share(lines, "WebAssembly\\)", ";_start" ANY "callsWasm" ANY "\\(WebAssembly", 0.98, 1);
    expect_share(lines, ";wasm;.*;helper", "WebAssembly\\)" ANY "calledBack[^;]*;helper", 0.98, 1);
    expect_share(lines, ";wasm;", UNNAMED, 0, 0.05);
    expect_share(lines, ";inWorker", ";workers;repeat;inWorker", 0.98, 1);
    expect_share(lines, ";inMain|;inWorker", "Worker::Run.*;inMain|node::Start;.*;inWorker", 0, 0);
    expect_share(lines, ";descend;repeat;", ";_start;.*;deep;descend;", 0.5, 1);

    /* By default, a person sees nothing between a function and the C that it calls, or back. */
    lines = folded_with("--frames=language");
    expect_share(lines, ";spin", ";callsAddon;call_back;spin", 0.98, 1);
    expect_share(lines, ";addon;.*;helper",
                 ";callsAddon;call_back;napi_call_function;calledBack[^;]*;helper", 0.98, 1);
    expect_share(lines, ";addon;", "Builtins_|Execution::Call|node::Start", 0, 0.02);
}

void check_attaching(const char *node, const struct launch *launch)
{
    struct process server = start_until_ready(launch, WORDS(node, copy_of_calls(), "serve", "100"));
    unlink("perf.data");
    struct process recorder = run_with(launch, "./perflet", "record", "--duration", "0.5", "-p",
                                       format("%d", server.pid));
    kill(server.pid, SIGKILL);
    finish(server);
    expect_status(recorder, 0);
    /* Where Maglev has inlined helper(), part of its time is its caller's. */
    const char *lines = folded();
    expect_share(lines, IN_JAVASCRIPT, ";_start" ANY "serve;serves", 0.95, 1);
    expect_share(lines, ";helper", ";serve;serves;helper", 0.98, 1);
}

void check_waits(const char *node)
{
    record("--off-cpu", node, copy_of_calls(), "waits");
    expect_share(folded_with("--event=off-cpu"), "AtomicsWait", ";_start" ANY "waits;sleeps;", 0.9,
                 1);
}
