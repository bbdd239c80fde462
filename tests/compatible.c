/*
 * Recordings of each released format still open, whole. The files in tests/recordings never change.
 * Each NAME.data was made from tests/programs, which are not there when it is read, and NAME.folded
 * is what the release that made it reported.
 */
#include "recording.h"

#include <glob.h>

static const char *report(const char *path, const char *option)
{
    struct process process =
        run("./perflet", "report", "-i", path, "--format=folded", "--lines", option);
    expect_status(process, 0);
    expect_no_text(process.err, path);
    return process.out;
}

TEST(each_gives_the_report_that_it_first_gave)
{
    glob_t found;
    assert_int_equal(glob(SOURCE_DIRECTORY "/tests/recordings/*.data", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        const char *expected = read_file(format("%.*sfolded", (int)strlen(path) - 4, path), NULL);
        assert_string_equal(format("%s%s%s", report(path, "--event=cpu-clock"),
                                   report(path, "--exact"), report(path, "--event=off-cpu")),
                            expected);
    }
    globfree(&found);
}

TEST(version_1_has_the_known_call_graphs)
{
    const char *lines = folded_with("-i", SOURCE_DIRECTORY "/tests/recordings/1.data");
    expect_all(lines, "^known;.*;inlined.*;spin",
               FROM_MAIN ";inlined;outer_inlined;inner_inlined;middle;spin");
    expect_all(lines, ";late;.*;spin", FROM_MAIN ";dumped;late;second one;middle;spin");
}

RUN_TESTS(CASE(each_gives_the_report_that_it_first_gave), CASE(version_1_has_the_known_call_graphs))
