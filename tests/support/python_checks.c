#include "python_checks.h"

#include "language/cpython/layout.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

/* Up to 3.10, a function's name lacks those of the class or function around it. */
#define IN "([A-Za-z_.<>]+\\.)?"
#define ROOT "^[^;]*;<module>[^;]*;"

const struct launch *without_bpf(void)
{
    static struct launch launch = {.refused_call = SYS_bpf};
    launch.as_user = may(MAY_SAMPLE_AS_USER);
    return &launch;
}

bool has_exact_python(const char *python)
{
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.map_type = BPF_MAP_TYPE_RINGBUF;
    attr.max_entries = 1 << 16;
    int ring = (int)syscall(SYS_bpf, BPF_MAP_CREATE, &attr, sizeof attr);
    close(ring);
    return ring >= 0 && geteuid() == 0 && may(MAY_SAMPLE_KERNEL) &&
           strstr(output_of("readlink", "/proc/self/ns/pid"), "4026531836") &&
           run(python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))").status == 0;
}

void copy_habits(void)
{
    size_t size;
    const char *source = read_file(PROGRAMS "known.py", &size);
    write_file("known.py", source, size);
}

const char *record_habit(const struct launch *launch, const char *python, const char *habit,
                         const char *seconds)
{
    copy_habits();
    struct launch usable = launch ? *launch : (struct launch){0};
    usable.as_user &= run_with(launch, python, "-I", "-c", "import zlib").status == 0;
    record_with(&usable, python, "-I", "known.py", habit, seconds);
    return folded_with("--frames=language", "--no-inline");
}

void check_layout(const char *test, const char *python)
{
    const char *headers =
        output_of(python, "-c", "import sysconfig; print(sysconfig.get_path('include'), end='')");
    skip_test_unless(access(format("%s/Python.h", headers), R_OK) == 0, test,
                     "Python's headers are not installed");
    output_of("sh", "-ec", "cc -I\"$0\" \"$1\" -o layout; ./layout >layout.bin", headers,
              PROGRAMS "python_layout.c");
    size_t size;
    const struct pfl_python_layout *theirs = (const void *)read_file("layout.bin", &size);
    const struct pfl_python_layout *ours =
        pfl_python_layout_find(theirs->minor, theirs->is_free_threaded);
    expect(ours, "there is no layout for %s", python);
    assert_int_equal(size, sizeof *ours);
    assert_memory_equal(ours, theirs, size);
}

/*
 * On a busy machine many samples wait for one read, so their number says little about the noise.
 * Recordings are pooled until the share is well within its bounds, or there are many.
 */
void check_shares(const struct launch *launch, const char *python)
{
    const char *callers = ROOT "shares;repeat;" IN "both;" IN "(seventy|thirty);spin";
    const char *lines = "";
    double share = 0;
    for (int runs = 0; runs < 10 && (share < 0.68 || share > 0.72); runs++) {
        lines = format("%s%s", lines, record_habit(launch, python, "shares", "2"));
        expect_share(lines, ";spin", callers, 0.95, 1);
        share = (double)samples_matching(lines, "seventy;spin") /
                (double)samples_matching(lines, "(seventy|thirty);spin");
    }
    expect_share(lines, callers, "seventy;spin", 0.67, 0.73);
}

void check_routines(const struct launch *launch, const char *python)
{
    const char *lines = record_habit(launch, python, "routines", "0.5");
    expect_share(lines, "adler32", ";summing;.*adler32", 0.99, 1);
    expect_share(lines, "crc32", ";checking;.*crc32", 0.99, 1);
    expect_share(lines, "adler32|crc32", ROOT "routines;repeat;" IN "both;", 0.95, 1);
    lines = folded_with("--frames=language", "--no-inline", "--exact");
    assert_int_equal(samples_matching(lines, "summing.*crc32|checking.*adler32"), 0);
}

void check_callback(const struct launch *launch, const char *python)
{
    const char *lines = record_habit(launch, python, "callback", "0.4");
    expect_share(lines, "total",
                 ROOT "callback;repeat;" IN "<lambda>[^;]*;([^;]+;)*key;" IN "total", 0.95, 1);
    expect_share(lines, "total", "PyEval|PyObject|PyNumber", 0, 0);
    expect_share(folded_with("--no-inline"), ";key;",
                 "<lambda>[^;]*;.*PyEval_EvalFrameDefault;key;", 0.95, 1);

    unsigned long hot_line = strtoul(output_of("grep", "-n", "the hot line", "known.py"), NULL, 10);
    struct perflet_profile *profile = open_profile();
    const struct perflet_stack *stack;
    uint64_t all = 0;
    uint64_t hot = 0;
    for (size_t i = 0; (stack = perflet_profile_stack(profile, i)); i++) {
        for (size_t depth = 0; depth < stack->frame_count; depth++) {
            const struct perflet_frame *frame = stack->frames[depth];
            if (!(frame->flags & PERFLET_FRAME_LANGUAGE) || !strstr(frame->function, "total"))
                continue;
            expect_text(frame->file, "known.py");
            assert_in_range(frame->line, hot_line - 3, hot_line + 1);
            all += stack->samples;
            hot += frame->line == hot_line ? stack->samples : 0;
        }
    }
    expect(hot > all * 8 / 10, "the hot line has %lu of %lu", (long)hot, (long)all);
}

void check_generators(const struct launch *launch, const char *python)
{
    const char *lines = record_habit(launch, python, "generators", "0.6");
    expect_share(lines, ";spin",
                 ROOT "generators;(repeat;consume;relay;produce|run;.*_run;(.*;)?serve;fetch);spin",
                 0.95, 1);
    expect_share(lines, ";spin", ";produce;spin", 0.3, 0.7);
}

void check_threads(const struct launch *launch, const char *python)
{
    const char *lines = record_habit(launch, python, "threads", "0.5");
    const char *start = IN "_bootstrap;" IN "_bootstrap_inner;(.*;)?" IN "run;repeat";
    expect_share(lines, "größe;spin", format("^first worker;%s;größe;spin", start), 0.95, 1);
    expect_share(lines, "仕事;spin", format("^second;%s;仕事;spin", start), 0.95, 1);
}

void check_recursion(const struct launch *launch, const char *python)
{
    const char *lines = record_habit(launch, python, "recursion", "0.3");
    expect_share(lines, ";spin", ROOT "recursion;repeat;" IN "<lambda>[^;]*;(descend;){61}spin",
                 0.95, 1);
}

void check_exact(const char *python)
{
    record_habit(NULL, python, "shares", "0.5");
    const char *lines = folded_with("--frames=language", "--no-inline", "--exact");
    expect_share(lines, ";spin",
                 ";<module>[^;]*;shares;(repeat;.*both;.*(seventy|thirty)|calibrate);spin", 0.98,
                 1);
    assert_int_equal(samples_matching(lines, "(repeat|both);spin|thirty;.*seventy"), 0);
}
