/* Java's frames, with the JVM that is installed. heavy/java_versions.c has the other versions. */
#include "support/java.h"
#include "support/machine.h"

#include <perflet/samples.h>
#include <sys/syscall.h>

static const struct launch as_user = {.as_user = true};

static void need_cart(void)
{
    need_sampling();
    need_program("javac");
    skip_unless(may_read_process(false, false), "a child's memory may not be read");
    build_cart("javac");
}

static int line_with(const char *text)
{
    const char *source = read_file(PROGRAMS "Cart.java", NULL);
    const char *found = strstr(source, text);
    expect(found, "no %s", text);
    return 1 + (int)count_text(format("%.*s", (int)(found - source), source), "\n");
}

TEST(an_ordinary_user_gets_true_shares_and_native_routines)
{
    need_cart();
    need_sampling_as_user();
    check_java_shares("java", &as_user);
}

TEST(frames_that_are_being_built_or_left_have_their_callers)
{
    need_cart();
    check_java_calls("java");
}

TEST(names_follow_deoptimisation_and_unloading)
{
    need_cart();
    check_java_changing_code("java");
}

TEST(a_running_jvm_shows_its_working_and_its_waiting_threads)
{
    need_cart();
    skip_unless(may_read_process(false, true), "another process's memory may not be read");
    check_java_attaching("java", NULL);
}

/* Nearly all frames of that method are at the line with that text. Returns the process's id. */
static uint32_t expect_frames(const char *method, const char *signature, const char *text)
{
    struct perflet_reader *reader;
    struct perflet_samples *samples;
    const struct perflet_named_sample *sample;
    expect_ok(perflet_reader_open("perf.data", &reader, &error));
    expect_ok(perflet_samples_open(reader, NULL, &samples, &error));
    uint32_t line = (uint32_t)line_with(text);
    uint32_t pid = 0;
    size_t counts[2] = {0};
    while (perflet_samples_next(samples, &sample, &error) > 0) {
        for (size_t i = 0; i < sample->depth; i++) {
            const struct perflet_frame *frame = sample->stack[i]->frame;
            if (!frame || strcmp(frame->function, method) != 0)
                continue;
            assert_string_equal(frame->file, "com/shop/Cart.java");
            assert_string_equal(frame->signature, signature);
            counts[frame->line == line]++;
            pid = sample->record->pid;
        }
    }
    perflet_samples_close(samples);
    perflet_reader_close(reader);
    expect(counts[1] > 100 && counts[0] < counts[1] / 10, "%zu of %s are at line %u, %zu are not",
           counts[1], method, line, counts[0]);
    return pid;
}

TEST(methods_have_file_line_and_signature_and_a_perf_map_does_not_double_them)
{
    need_cart();
    const char *ways[] = {"-Xint", "-Xbatch"};
    for (size_t i = 0; i < COUNT(ways); i++) {
        record("java", ways[i], "-XX:+IgnoreUnrecognizedVMOptions",
               "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints",
               "-XX:+DumpPerfMapAtExit", "-XX:-UsePerfData", "com.shop.Cart", "0.3", "shares");
        expect_frames("com.shop.Cart.spin", "(int)", "the line of spin");
        uint32_t pid =
            expect_frames("com.shop.Cart.total", "(long[], java.lang.String)", "the line of total");
        const char *lines = folded();
        unlink(format("/tmp/perf-%u.map", pid));
        expect_share(lines, "Cart.spin",
                     ";JavaCalls::call_helper;[^;]+;" CART ".main;" CART ".once;" CART
                     ".total;" CART ".(seventy|thirty);" CART ".spin",
                     0.98, 1);
    }
}

TEST(frames_beyond_the_copy_are_inferred_or_cut)
{
    need_cart();
    record("-F", "499", "java", "-XX:CompileCommand=exclude,com.shop.*::descend", "com.shop.Cart",
           "0.4", "deep");
    char *rest = java_stacks();
    expect_share(rest, "descend.*Cart.spin", "^java;" CART ".main;" CART ".once;", 0.01, 1);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, "Cart.spin") && !strstr(line, "[truncated]"))
            assert_int_equal(count_text(line, "descend"), 1501);
    expect_share(folded_with("--exact"), "descend.*Cart.spin", "truncated", 1, 1);
}

TEST(a_jvm_that_may_not_be_read_gets_a_notice)
{
    need_cart();
    struct process recorder = record_with(&(struct launch){.refused_call = SYS_process_vm_readv},
                                          "java", "com.shop.Cart", "0.1", "shares");
    expect_text(recorder.err, "Java functions are not shown, because reading");
    expect_no_text(folded(), "com.shop");
}

RUN_TESTS(CASE(an_ordinary_user_gets_true_shares_and_native_routines),
          CASE(frames_that_are_being_built_or_left_have_their_callers),
          CASE(names_follow_deoptimisation_and_unloading),
          CASE(a_running_jvm_shows_its_working_and_its_waiting_threads),
          CASE(methods_have_file_line_and_signature_and_a_perf_map_does_not_double_them),
          CASE(frames_beyond_the_copy_are_inferred_or_cut),
          CASE(a_jvm_that_may_not_be_read_gets_a_notice))
