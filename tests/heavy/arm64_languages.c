/* Judges what tests/foreign/languages.sh has recorded on ARM64; see scripts/test-arm64-languages.
 */
#include "java.h"

static void take(const char *name)
{
    const char *directory = getenv("FOREIGN_DIRECTORY");
    skip_unless(directory, "make test-arm64-languages runs it");
    output_of("cp", format("%s/%s.data", directory, name), "perf.data");
}

TEST(python_has_its_functions_around_c_routines)
{
    take("python");
    const char *lines = folded_with("--frames=language");
    expect_share(lines, ";spin", ";<module>[^;]*;main;(.*;)?middle;spin", 0.95, 1);
    expect_share(lines, "^", ";spin", 0.5, 1);
}

TEST(java_has_true_shares_native_routines_and_deoptimised_frames)
{
    take("java-shares");
    expect_sound_java_stacks();
    expect_cart_shares(0.04);
    expect_cart_routines();
    expect_cart_deoptimised();
}

TEST(java_has_the_callers_of_unfinished_frames)
{
    const char *names[] = {"java-odd", "java-even"};
    for (size_t i = 0; i < COUNT(names); i++) {
        take(names[i]);
        expect_sound_java_stacks();
        expect_cart_calls();
    }
}

RUN_TESTS(CASE(python_has_its_functions_around_c_routines),
          CASE(java_has_true_shares_native_routines_and_deoptimised_frames),
          CASE(java_has_the_callers_of_unfinished_frames))
