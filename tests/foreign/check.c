/* What guest.sh recorded on another architecture shows the known call graphs, read on this one. */
#include "recording.h"

#include "perfdata/format.h"

#include <glob.h>
#include <sys/stat.h>

#define FROM_START ";_?_start;__libc_start_main;[^;]+;main" /* MIPS has the longer name */

static const char *in_guest(const char *path)
{
    const char *directory = getenv("FOREIGN_DIRECTORY");
    expect(directory, "this is run by scripts/test-foreign");
    return format("%s/%s", directory, path);
}

static const char *recording(const char *name)
{
    return in_guest(format("work/out/%s.data", name));
}

/* Calls `check` with the name of each build of a program. */
static void for_each_build(const char *program, void (*check)(const char *name, const void *),
                           const void *argument)
{
    glob_t builds;
    assert_int_equal(glob(in_guest(format("work/programs/%s-*", program)), 0, NULL, &builds), 0);
    for (size_t i = 0; i < builds.gl_pathc; i++)
        check(basename(builds.gl_pathv[i]), argument);
    globfree(&builds);
}

static void check_known(const char *name, const void *lines)
{
    static const struct {
        const char *among, *stack;
    } ways[] = {
        {"inlined", FROM_START ";inlined;(outer_inlined;inner_inlined;)?middle"},
        {"aligned", FROM_START ";aligned;middle"},
        {"compare", FROM_START ";callback;(qsort;)?qsort_r;([^;]+;){1,3}compare;middle"},
        {"handler", FROM_START ";signalled;kill;[^;]+;handler;middle"},
        {"last_words", FROM_START ";noreturn;last_words;middle"},
        {"worker", ";[^;]+;[^;]+;worker;middle"},
    };
    for (size_t i = 0; i < COUNT(ways); i++) {
        /* Without a table, a frame that ARM code finds through r11 is where the stack ends. */
        bool is_cut = strstr(name, "a-none") && strcmp(ways[i].among, "aligned") == 0;
        expect_all(
            lines, format("^%s;.*;%s;(.*;)?spin(;|$)", name, ways[i].among),
            format("^%s%s;spin", name, is_cut ? ";.truncated.;aligned;middle" : ways[i].stack));
    }
    expect_share(lines, format("^%s;.*" IN_SPIN, name), "truncated.;(middle|spin)", 0, 0);
}

TEST(known_stacks_are_unwound_and_named_in_the_guest)
{
    for_each_build("known", check_known, folded_with(recording("known-here")));
}

TEST(kept_stacks_of_stripped_programs_are_unwound_here)
{
    const char *lines = folded_with("--symfs", in_guest("symfs"), recording("known-kept"));
    for_each_build("known", check_known, lines);
    const char *exact =
        folded_with("--exact", "--symfs", in_guest("symfs"), recording("known-kept"));
    expect_all(exact, "^known-(debug|table);.*" IN_SPIN, ";middle;spin");

    struct stat file;
    assert_int_equal(stat(recording("known-kept"), &file), 0);
    assert_in_range(file.st_size / samples_matching(lines, "^"), 1, 400);
}

TEST(an_unfinished_recording_is_unwound_as_its_binaries_say)
{
    size_t size;
    struct pfl_file_header *header = (void *)read_file(recording("known-kept"), &size);
    size = (size_t)(header->data.offset + header->data.size);
    header->data.size = header->features[0] = 0;
    write_file("killed.data", header, size);
    expect_all(folded_with("--symfs", in_guest("symfs"), "killed.data"),
               "^known-table;.*;inlined;.*" IN_SPIN, FROM_START ";inlined;middle;spin");
}

TEST(without_the_binaries_one_line_says_what_to_supply)
{
    struct process report = run("./perflet", "report", "--format=folded", recording("known-kept"));
    expect_status(report, 0);
    assert_int_equal(count_text(report.err, "--symfs DIR"), 1);
    expect_text(report.out, ";[truncated];known-table+0x");
    expect_no_text(report.out, ";spin");
}

TEST(the_small_recorder_unwinds_and_leaves_the_names_to_us)
{
    const char *lines = folded_with("--symfs", in_guest("symfs"), recording("small"));
    expect_all(lines, ";inlined;.*" IN_SPIN, FROM_START ";inlined;middle;spin");
    expect_share(lines, ";huge;.*" IN_SPIN, FROM_START ";huge;middle;spin", 0.9, 1);
    expect_all(lines, "getppid;.*(sys|svc|ret_fast)", FROM_START ";calls;getppid;");
    expect_share(lines, "clock_gettime", FROM_START, 0.95, 1);
}

/* The calls in frames.c. "-" is any run of other code; through a signal it can follow anything. */
static const char *const calls[] = {
    "-: main order on_alarm on_alarm_with_details",
    "main: - prepare all thread_seconds",
    "thread_seconds: -",
    "prepare: -",
    ("all: saves_registers saves_floats large larger variable variadic early_exit tail_call "
     "tail_target chooses uses_library"),
    "small: leaf",
    "saves_registers: leaf",
    "saves_floats: small",
    "large: small",
    "larger: small",
    "variable: small",
    "variadic: leaf",
    "early_exit: small",
    "tail_call: leaf_with_frame",
    "tail_target: leaf",
    "chooses: leaf small",
    "uses_library: -",
    "order: leaf",
    "on_alarm: small",
    "on_alarm_with_details: on_alarm",
    "leaf:",
    "leaf_with_frame:",
};

static const char *callees_of(const char *function)
{
    size_t length = strlen(function);
    for (size_t i = 0; i < COUNT(calls); i++)
        if (strncmp(calls[i], function, length) == 0 && calls[i][length] == ':')
            return calls[i] + length + 1;
    return NULL;
}

static bool may_call(const char *caller, const char *callee)
{
    size_t length = strlen(callee);
    for (const char *at = callees_of(caller); (at = strstr(at, callee)); at++)
        if (at[-1] == ' ' && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static const char *function_at(const struct perflet_stack *stack, size_t index)
{
    const char *name = stack->frames[index]->function;
    return callees_of(name) ? name : "-";
}

static bool is_trampoline(const struct perflet_stack *stack, size_t index)
{
    const char *name = stack->frames[index]->function;
    if (strstr(name, "libc.so.6+") &&
        strstr(in_guest(""), "/amd64/")) /* which has no name for it */
        return !index || strstr(stack->frames[index - 1]->function, "on_alarm");
    return strstr(name, "sigreturn") || strstr(name, "_restore") || strstr(name, "[vdso]+");
}

/* Of the innermost `count` frames. */
static bool is_possible(const struct perflet_stack *stack, size_t count)
{
    bool has_main = false;
    bool is_below_main = false;
    for (size_t i = 0; i < count; i++) {
        const char *caller = function_at(stack, i);
        const char *callee = i ? function_at(stack, i - 1) : NULL;
        bool is_signal = i && is_trampoline(stack, i - 1);
        if (callee && !is_signal && !(*caller == '-' && *callee == '-') &&
            !may_call(caller, callee))
            return false;
        has_main |= strcmp(caller, "main") == 0;
        is_below_main |= *caller != '-';
    }
    return stack->truncation || count < stack->frame_count || has_main || !is_below_main;
}

static void show(const struct perflet_stack *stack)
{
    fprintf(stderr, "%d %s%s", (int)stack->samples, stack->comm,
            stack->truncation ? ";[truncated]" : "");
    for (size_t i = stack->frame_count; i-- > 0;)
        fprintf(stderr, ";%s+%#x", stack->frames[i]->function,
                (int)stack->frames[i]->function_offset);
    fputc('\n', stderr);
}

/* Without a table, a stack ends where an ARM64 frame is over 32 KiB. */
static bool ends_at_limit(const struct perflet_stack *stack)
{
    if (!stack->truncation || !stack->frame_count || !strstr(stack->comm, "none") ||
        !strstr(in_guest(""), "/arm64/"))
        return false;
    const char *outermost = function_at(stack, stack->frame_count - 1);
    return strcmp(outermost, "larger") == 0 || strcmp(outermost, "prepare") == 0;
}

static void check_frames(const char *name, const void *profile)
{
    int all = 0;
    int at_limit = 0;
    int whole = 0;
    int exact = 0;
    int wrong = 0;
    int in_handlers = 0;
    const struct perflet_stack *stack;
    for (size_t i = 0; (stack = perflet_profile_stack((void *)profile, i)); i++) {
        int samples = (int)stack->samples;
        if (strcmp(stack->comm, name) != 0)
            continue;
        all += samples;
        at_limit += ends_at_limit(stack) ? samples : 0;
        whole += stack->truncation ? 0 : samples;
        exact += !stack->truncation && stack->exact_count == stack->frame_count ? samples : 0;
        for (size_t j = 0; j < stack->frame_count && !stack->truncation; j++)
            in_handlers += strcmp(function_at(stack, j), "on_alarm") == 0 ? samples : 0;
        if (!is_possible(stack, stack->frame_count)) {
            show(stack);
            wrong += samples;
        }
        expect(is_possible(stack, stack->exact_count), "that wrong stack passes as exact");
    }
    print_message("%-14s %d stacks: %d whole, %d of them exact; %d at the limit; %d wrong\n", name,
                  all, whole, exact, at_limit, wrong);
    assert_true(all > 300 && in_handlers > 5);
    assert_true(wrong <= all / 200);
    assert_true(whole >= (all - at_limit) * (strstr(name, "none") ? 0.92 : 0.97));
}

static struct perflet_profile *open_recording(const char *name)
{
    struct perflet_profile *profile;
    struct perflet_profile_options options = {sizeof options, .flags = PERFLET_PROFILE_NO_INLINE,
                                              .root_directory = in_guest("symfs")};
    expect_ok(perflet_profile_open(recording(name), &options, &profile, &error));
    return profile;
}

static void check_all_frames(const char *name)
{
    struct perflet_profile *profile = open_recording(name);
    for_each_build("frames", check_frames, profile);
    perflet_profile_close(profile);
}

TEST(a_stack_at_the_top_of_memory_is_recorded)
{
    struct perflet_profile *profile = open_recording("frames-top");
    check_frames("frames-table", profile);
    perflet_profile_close(profile);
}

TEST(no_instruction_gives_a_wrong_caller_in_the_guest)
{
    check_all_frames("frames-here");
}

TEST(no_instruction_gives_a_wrong_caller_here)
{
    check_all_frames("frames-kept");
}

RUN_TESTS(CASE(known_stacks_are_unwound_and_named_in_the_guest),
          CASE(kept_stacks_of_stripped_programs_are_unwound_here),
          CASE(an_unfinished_recording_is_unwound_as_its_binaries_say),
          CASE(without_the_binaries_one_line_says_what_to_supply),
          CASE(the_small_recorder_unwinds_and_leaves_the_names_to_us),
          CASE(no_instruction_gives_a_wrong_caller_in_the_guest),
          CASE(no_instruction_gives_a_wrong_caller_here),
          CASE(a_stack_at_the_top_of_memory_is_recorded))
