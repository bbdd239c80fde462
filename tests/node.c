/* JavaScript's frames in the installed Node. heavy/node_versions.c has the other versions. */
#include "support/javascript.h"

#include <sys/syscall.h>

static const struct launch as_user = {.as_user = true};

static void need_node_as_user(void)
{
    need_sampling_as_user();
    need_node("node");
    skip_unless(run_with(&as_user, "node", "--version").status == 0, "only root can run Node");
}

TEST(every_tier_gives_legal_stacks_with_lines)
{
    need_sampling();
    need_node("node");
    check_tiers("node");
}

TEST(code_that_is_freed_or_moved_gets_no_wrong_name)
{
    need_sampling();
    need_node("node");
    check_moving_code("node");
}

TEST(callers_that_take_fast_turns_get_their_shares)
{
    need_node_as_user();
    check_fast_turns("node", &as_user);
}

TEST(stacks_lead_through_regexps_wasm_addons_and_workers)
{
    need_sampling();
    need_node("node");
    need_program("cc");
    check_foreign_frames("node");
}

TEST(a_user_attaches_to_code_that_was_compiled_before)
{
    need_node_as_user();
    skip_unless(access("/proc/sys/kernel/yama/ptrace_scope", F_OK) != 0 ||
                    *read_file("/proc/sys/kernel/yama/ptrace_scope", NULL) == '0',
                "Yama lets a user read only descendants");
    check_attaching("node", &as_user);
}

TEST(waits_have_javascript_frames)
{
    skip_unless(may(MAY_SAMPLE_KERNEL), "context switches cannot be sampled");
    need_node("node");
    check_waits("node");
}

TEST(a_module_has_its_path_and_a_perf_map_doubles_nothing)
{
    static const char source[] = "// \xe2\x82\xac\r\n\r\nconst \xc3\xa9t\xc3\xa9 = {\r\n"
                                 "  '\xf0\x9f\x94\xa5'() { while (process.cpuUsage().user < 4e5)"
                                 " for (let i = 0; i < 1e6; i++); } };\r\n"
                                 "function outer() { \xc3\xa9t\xc3\xa9['\xf0\x9f\x94\xa5'](); }\r\n"
                                 "outer(); console.log(process.pid);\r\n";
    need_sampling();
    need_node("node");
    write_file("a b.mjs", source, strlen(source));
    char *pid =
        record("node", "--perf-basic-prof", "--interpreted-frames-native-stack", "a b.mjs").out;
    unlink(format("/tmp/perf-%ld.map", strtol(pid, NULL, 10)));
    const char *lines = folded_with("--lines");
    expect_share(lines, ";outer", ";outer [^;]*a b.mjs:5[^;]*;\xf0\x9f\x94\xa5 [^;]*a b.mjs:4",
                 0.95, 1);
    expect_share(lines, ";outer", "JS:", 0, 0.05); /* the map names what the reader has missed */
    expect_text(output_of("./perflet", "annotate", "\xf0\x9f\x94\xa5"), "process.cpuUsage().user");
}

TEST(memory_that_may_not_be_read_is_reported)
{
    need_sampling();
    need_node("node");
    struct launch refused = {.refused_call = SYS_process_vm_readv};
    expect_text(record_with(&refused, "node", copy_of_calls(), "lines", "100").err,
                "JavaScript functions are not shown, because reading");
    expect_share(folded(), "Builtins_JSEntry", ";_start;", 0.9, 1);
}

TEST(an_unknown_version_is_reported)
{
    static const char source[] = "int v8dbg_off_fp_function = -16;\n"
                                 "int _ZN2v88internal7Version6major_E = 99;\n"
                                 "int _ZN2v88internal7Version6minor_E = 1;\n";
    need_sampling();
    need_program("cc");
    write_file("future.c", source, strlen(source));
    output_of("cc", "-shared", "-fPIC", "-o", "future.so", "future.c");
    const char *errors = record("env", "LD_PRELOAD=./future.so", "./known", "middle", "0.1").err;
    expect_text(errors, "future.so has V8 99.1");
    expect_text(errors, "--perf-basic-prof");
    expect_share(folded(), IN_SPIN, FROM_MAIN, 0.98, 1);
}

RUN_TESTS(CASE(every_tier_gives_legal_stacks_with_lines),
          CASE(code_that_is_freed_or_moved_gets_no_wrong_name),
          CASE(callers_that_take_fast_turns_get_their_shares),
          CASE(stacks_lead_through_regexps_wasm_addons_and_workers),
          CASE(a_user_attaches_to_code_that_was_compiled_before),
          CASE(waits_have_javascript_frames),
          CASE(a_module_has_its_path_and_a_perf_map_doubles_nothing),
          CASE(memory_that_may_not_be_read_is_reported), CASE(an_unknown_version_is_reported))
