/* Java's frames with each JDK in build/java-*, and javac beside Java Flight Recorder. */
#include "java.h"
#include "machine.h"

#include <glob.h>

static glob_t jdks;

static void need_jdks(void)
{
    need_sampling();
    skip_unless(may_read_process(false, false), "a child's memory may not be read");
    skip_unless(jdks.gl_pathc || glob(BUILD_DIRECTORY "/java-*/lib/jvm", 0, NULL, &jdks) == 0,
                "no JDK from conda-forge is installed");
    build_cart(format("%s/bin/javac", jdks.gl_pathv[0]));
}

static const char *java_of(size_t index)
{
    print_message("%s\n", jdks.gl_pathv[index]);
    return format("%s/bin/java", jdks.gl_pathv[index]);
}

static const char *newest_jdk(long least_version)
{
    const char *jdk = jdks.gl_pathv[jdks.gl_pathc - 1];
    long version = strtol(jdk + strlen(BUILD_DIRECTORY "/java-"), NULL, 10);
    skip_unless(version >= least_version, format("it needs Java %ld", least_version));
    return jdk;
}

TEST(each_version_has_true_shares_and_native_routines)
{
    need_jdks();
    for (size_t i = 0; i < jdks.gl_pathc; i++)
        check_java_shares(java_of(i), NULL);
}

TEST(each_version_has_the_callers_of_unfinished_frames)
{
    need_jdks();
    for (size_t i = 0; i < jdks.gl_pathc; i++)
        check_java_calls(java_of(i));
}

TEST(each_version_follows_deoptimisation_and_unloading)
{
    need_jdks();
    for (size_t i = 0; i < jdks.gl_pathc; i++)
        check_java_changing_code(java_of(i));
}

TEST(each_version_can_be_attached_to)
{
    need_jdks();
    skip_unless(may_read_process(false, true), "another process's memory may not be read");
    for (size_t i = 0; i < jdks.gl_pathc; i++)
        check_java_attaching(java_of(i), NULL);
}

TEST(a_virtual_thread_has_its_own_frames)
{
    need_jdks();
    record("-F", "4999", format("%s/bin/java", newest_jdk(21)), "com.shop.Cart", "0.01", "virtual");
    expect_share(java_stacks(), "Cart.spin", CART ".total;" CART ".(seventy|thirty);" CART ".spin",
                 0.95, 1);
    expect_legal_java_stacks();
}

TEST(javac_agrees_with_flight_recorder)
{
    need_jdks();
    need_program("python3");
    const char *jdk = newest_jdk(17);
    output_of(format("%s/bin/jar", jdk), "xf", format("%s/lib/src.zip", jdk),
              "java.xml/com/sun/org/apache/xpath");
    record("sh", "-c",
           "exec $0/bin/javac -J-XX:+UnlockDiagnosticVMOptions -J-XX:+DebugNonSafepoints "
           "-J-XX:FlightRecorderOptions=stackdepth=1000 "
           "-J-XX:StartFlightRecording=filename=javac.jfr,settings=none,+jdk.ExecutionSample#"
           "enabled=true,"
           "+jdk.ExecutionSample#period=3ms -nowarn -d classes --patch-module java.xml=java.xml "
           "$(find java.xml -name '*.java')",
           jdk);
    const char *lines = java_stacks();
    expect_share(lines, "com\\.sun\\.tools|\\[anon\\]", "\\[anon\\]", 0, 0.01);
    expect_share(lines, "com\\.sun\\.tools|\\[anon\\]", "truncated", 0, 0.02);

    write_file("folded", lines, strlen(lines));
    output_of("sh", "-c",
              "$0/bin/jfr print --events jdk.ExecutionSample --stack-depth 1000 javac.jfr >events",
              jdk);
    char *table = output_of("python3", SOURCE_DIRECTORY "/tests/support/flight_recorder.py",
                            "folded", "events");
    char *rest = table;
    double ours = strtod(rest, &rest);
    double theirs = strtod(rest, &rest);
    double in_totals = strtod(rest, &rest);
    double in_own_times = strtod(rest, &rest);
    print_message("%.0f and %.0f samples; totals differ by %.1f points, own times by %.1f\n", ours,
                  theirs, in_totals, in_own_times);
    expect(ours > 500 && theirs > 300 && in_totals < 10 && in_own_times < 4, "%s", table);
}

RUN_TESTS(CASE(each_version_has_true_shares_and_native_routines),
          CASE(each_version_has_the_callers_of_unfinished_frames),
          CASE(each_version_follows_deoptimisation_and_unloading),
          CASE(each_version_can_be_attached_to), CASE(a_virtual_thread_has_its_own_frames),
          CASE(javac_agrees_with_flight_recorder))
