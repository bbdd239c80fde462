/* The installed Python. heavy/python_versions.c has other versions. */
#include "machine.h"
#include "python_checks.h"

#include "language/cpython/line_table.h"

#include <signal.h>
#include <sys/syscall.h>

#define PYTHON "/usr/bin/python3"
#define CALLBACK \
    ";<module>[^;]*;(forever;)?callback;repeat;[^;]*<lambda>[^;]*;([^;]+;)*key;[^;]*total"

static void need_python_for(const char *test)
{
    skip_test_unless(may(MAY_SAMPLE), test, "perf_event_open is not permitted");
    skip_test_unless(may_read_process(without_bpf()->as_user, false), test,
                     "other processes may not be read");
    const char *check = "import sys; sys.exit(not (3, 9) <= sys.version_info < (3, 16))";
    skip_test_unless(run(PYTHON, "-c", check).status == 0, test, "there is no Python 3.9 to 3.15");
}
#define need_python() need_python_for(__func__)

static const char *seen(void)
{
    return folded_with("--frames=language", "--no-inline");
}

TEST(the_layout_is_that_of_the_headers)
{
    need_python();
    check_layout(__func__, PYTHON);
}

/* Python prints each function's table, and the line of each of its instructions. */
TEST(line_tables_give_the_lines_that_python_does)
{
    need_python();
    const char *script =
        "import argparse, dis, sys\n"
        "def show(c):\n"
        "    table = c.co_linetable if sys.version_info >= (3, 10) else c.co_lnotab\n"
        "    starts = [f'{at} {line}' for at, line in dis.findlinestarts(c) if line]\n"
        "    print(sys.version_info[1], c.co_firstlineno, len(table), *table, len(starts), "
        "*starts)\n"
        "    for each in c.co_consts: hasattr(each, 'co_code') and show(each)\n"
        "show(compile(open(argparse.__file__).read(), 'a', 'exec'))";
    char *at = output_of(PYTHON, "-c", script);
    struct pfl_python_runs runs = {0};
    size_t checked = 0;
    for (unsigned minor; (minor = (unsigned)strtoul(at, &at, 10));) {
        static uint8_t table[1 << 16];
        uint32_t first_line = (uint32_t)strtoul(at, &at, 10);
        size_t size = strtoul(at, &at, 10);
        for (size_t i = 0; i < size; i++)
            table[i] = (uint8_t)strtoul(at, &at, 10);
        assert_true(
            pfl_python_decode_lines(minor, pfl_cursor_over(table, size), first_line, &runs));
        for (size_t left = strtoul(at, &at, 10); left; left--, checked++) {
            size_t run = pfl_vector_count_up_to(&runs, strtoul(at, &at, 10)) - 1;
            assert_int_equal(runs.items[run].line, strtoul(at, &at, 10));
        }
    }
    pfl_vector_free(&runs);
    assert_true(checked > 1000);
}

TEST(two_callers_of_a_helper_get_their_shares)
{
    need_python();
    check_shares(without_bpf(), PYTHON);
}

TEST(each_c_routine_is_under_its_own_function)
{
    need_python();
    check_routines(without_bpf(), PYTHON);
}

TEST(a_callback_from_c_has_its_callers_and_its_line)
{
    need_python();
    check_callback(without_bpf(), PYTHON);
}

TEST(generators_and_coroutines_are_under_what_resumed_them)
{
    need_python();
    check_generators(without_bpf(), PYTHON);
}

TEST(threads_have_their_python_names)
{
    need_python();
    check_threads(without_bpf(), PYTHON);
}

TEST(a_recursion_has_its_true_depth)
{
    need_python();
    check_recursion(without_bpf(), PYTHON);
}

TEST(a_forked_child_is_read_too)
{
    need_python();
    expect_share(record_habit(without_bpf(), PYTHON, "forks", "0.3"), "in_child;spin",
                 ";<module>[^;]*;forks;repeat;in_child;spin", 0.95, 1);
}

TEST(code_that_replaces_other_code_has_its_own_name)
{
    need_python();
    const char *lines = record_habit(without_bpf(), PYTHON, "recompiling", "0.8");
    expect_share(lines, "adler32", ";even_", 0.7, 1);
    expect_share(lines, "crc32", ";oddd_", 0.7, 1);
}

TEST(waits_have_python_functions)
{
    need_python();
    copy_habits();
    record_with(without_bpf(), "--off-cpu", PYTHON, "-I", "known.py", "waits", "0.4");
    const char *lines = folded_with("--frames=language", "--no-inline", "--event=off-cpu");
    expect_share(lines, "nanosleep|select", ";<module>[^;]*;waits;nap;", 0.95, 1);
}

TEST(a_running_program_in_a_virtual_environment_is_read)
{
    need_python();
    skip_unless(may_read_process(false, true), "a sibling's memory may not be read");
    output_of(PYTHON, "-m", "venv", "--without-pip", "--copies", "venv");
    copy_habits();
    unlink("ready");
    struct process program =
        start_until_ready(NULL, WORDS("venv/bin/python", "known.py", "forever", "0"));
    struct process recorder =
        run("./perflet", "record", "-p", format("%d", program.pid), "--duration", "0.7");
    kill(program.pid, SIGKILL);
    finish(program);
    expect_status(recorder, 0);
    expect_share(seen(), "total", CALLBACK, 0.95, 1);
}

TEST(a_program_in_a_container_is_read)
{
    need_python();
    skip_unless(run("unshare", "-rmpf", "true").status == 0, "namespaces are not permitted");
    copy_habits();
    record("unshare", "-rmpf", PYTHON, "-I", "known.py", "threads", "0.3");
    expect_share(seen(), "größe;spin", "^first worker;.*;repeat;größe;spin", 0.95, 1);
}

/* Its use of PyCode_Type makes the loader move that into the program. */
TEST(a_program_that_embeds_the_shared_library_is_read)
{
    need_python();
    const char source[] = "extern char PyCode_Type[];\n"
                          "int Py_BytesMain(int, char **);\n"
                          "int main(int n, char **words) { return Py_BytesMain(n + (*PyCode_Type "
                          "== -7), words); }\n";
    write_file("host.c", source, strlen(source));
    const char *library = output_of(
        PYTHON, "-c", "import sysconfig; print(sysconfig.get_config_var('INSTSONAME'), end='')");
    skip_unless(run("cc", "host.c", format("-l:%s", library), "-o", "host").status == 0,
                "Python's shared library is not installed");
    expect_share(record_habit(without_bpf(), "./host", "callback", "0.3"), "total",
                 "^host;main" CALLBACK, 0.95, 1);
}

TEST(a_process_that_may_not_be_read_gets_a_notice)
{
    need_python();
    struct process recorder = record_with(&(struct launch){.refused_call = SYS_process_vm_readv},
                                          PYTHON, "-c", "sum(range(10 ** 7))");
    expect_text(recorder.err, "Python functions are not shown, because reading");
    expect_share(folded(), "^", "_start;", 0.9, 1);
}

TEST(an_unknown_version_gets_a_notice_and_native_stacks)
{
    need_sampling();
    const char source[] = "const long Py_Version = 0x036300f0;\n"
                          "int PyEval_EvalFrameEx(void) { volatile unsigned n = 3;"
                          " for (int i = 0; i < 1 << 27; i++) n *= n; return 0; }\n"
                          "int main(void) { return PyEval_EvalFrameEx(); }\n";
    write_file("future.c", source, strlen(source));
    output_of("cc", "-rdynamic", "future.c", "-o", "future");
    expect_text(record("./future").err, "future is no usual build of CPython 3.9 to 3.15");
    expect_all(folded(), "PyEval", ";main;PyEval_EvalFrameEx");
}

TEST(with_bpf_whole_stacks_are_exact)
{
    need_python();
    skip_unless(has_exact_python(PYTHON), "BPF is not permitted, or Python is older than 3.11");
    check_exact(PYTHON);
}

RUN_TESTS(
    CASE(the_layout_is_that_of_the_headers), CASE(line_tables_give_the_lines_that_python_does),
    CASE(two_callers_of_a_helper_get_their_shares), CASE(each_c_routine_is_under_its_own_function),
    CASE(a_callback_from_c_has_its_callers_and_its_line),
    CASE(generators_and_coroutines_are_under_what_resumed_them),
    CASE(threads_have_their_python_names), CASE(a_recursion_has_its_true_depth),
    CASE(a_forked_child_is_read_too), CASE(code_that_replaces_other_code_has_its_own_name),
    CASE(waits_have_python_functions), CASE(a_running_program_in_a_virtual_environment_is_read),
    CASE(a_program_in_a_container_is_read), CASE(a_program_that_embeds_the_shared_library_is_read),
    CASE(a_process_that_may_not_be_read_gets_a_notice),
    CASE(an_unknown_version_gets_a_notice_and_native_stacks), CASE(with_bpf_whole_stacks_are_exact))
