/* Each export, as the program that it is meant for reads it. */
#include "invented.h"
#include "recording.h"
#include "viewing.h"

static char *query_document(const char *json, const char *expression)
{
    char *line = format("%s", json);
    for (char *end = line; (end = strchr(end, '\n'));)
        *end = ' ';
    return query_json(line, format("(lambda d: %s)(rows[0])", expression));
}

TEST(json_has_the_functions_and_the_stacks)
{
    invent_story();
    report_with("-o", "out.JSON", "--pid", "7");
    const char *json = read_file("out.JSON", NULL);
    assert_string_equal(
        query_document(json, "[d[k] for k in 'version event unit samples weight exact inferred "
                             "truncated lost'.split()]"),
        "[1, 'cpu-clock', 'ns', 900, 900000000, 800, 100, 0, 5]");
    assert_string_equal(
        query_document(json, "sorted((f['name'], f['self'] // 10**6, f['total'] // 10**6, "
                             "f['line'], f['inlined']) for f in d['functions'])"),
        "[('_start', 0, 900, 1, False), ('hash', 400, 400, 40, True), ('main', 0, 900, 2, False), "
        "('parse', 200, 700, 3, False), ('walk', 300, 300, 5, False)]");
    assert_string_equal(
        query_document(json,
                       "[(s['comm'], s['samples'], s['exact_from'], [d['functions'][f]['name'] "
                       "for f in s['frames']]) for s in d['stacks'] if s['tid'] == 8]"),
        "[('worker', 100, 2, ['_start', 'main', 'parse', 'walk'])]");
    assert_string_equal(query_document(report_with("--format", "json", "--pid", "9"),
                                       "[f['name'] for f in d['functions'] if f['kind'] == 'jit']"),
                        "['</script><i>&;\\'\"\\\\x0a\\\\x1b[2J\\\\xff]]>']");
}

#define pprof(...) \
    output_of("sh", "-c", "go tool pprof \"$@\" cpu.pb.gz | tr -s ' '", "sh", __VA_ARGS__)

TEST(go_reads_pprof)
{
    skip_unless(run("go", "version").status == 0, "go is not installed");
    invent_story();
    report_with("-o", "cpu.pb.gz");
    const char *top = pprof("-top");
    expect_text(top, "File: app\n");
    expect_text(top, "800 exact, 100 inferred, 100 truncated");
    expect_text(top, " 400ms 40.00% 40.00% 400ms 40.00% hash (inline)\n"
                     " 300ms 30.00% 70.00% 300ms 30.00% walk\n"
                     " 200ms 20.00% 90.00% 700ms 70.00% parse\n"
                     " 100ms 10.00% 100% 100ms 10.00% " ODD_SHOWN "\n");
    expect_text(pprof("-top", "-lines"), " 400ms 40.00% parse app.c:31\n");
    expect_text(pprof("-traces", "-tagfocus=stack=inferred", "-sample_index=samples"),
                " 100 walk\n parse\n main\n _start\n");

    report_with("-o", "cpu.pb.gz", "--event", "wall", "--percent-limit", "30");
    top = pprof("-top", "-unit=ms");
    expect_text(top, "Type: wall\n");
    expect_text(top, " 200ms 13.33% 100% 700ms 46.67% parse\n");
}

/* What the Firefox Profiler's own code makes of a thread of perf.data. */
static char *firefox_functions(const char *event, const char *tid)
{
    report_with("-o", "out.firefox.json", "--event", event, "--tid", tid);
    return query_document(
        output_of(SOURCE_DIRECTORY "/tests/browser/firefox_profiler.sh", "out.firefox.json",
                  "thread", "functions"),
        "[d['friendlyThreadName']] + sorted((f['name'][:9], f['selfSamples'], f['totalSamples']) "
        "for f in d['functions'])");
}

TEST(the_firefox_profiler_reads_its_format)
{
    skip_unless(has_node_tool("@firefox-devtools/profiler-cli"),
                "profiler-cli is not installed; see scripts/node-tools");
    invent_story();
    assert_string_equal(firefox_functions("cpu-clock", "7,8,9"),
                        "['app', ('_start', 0, 800), ('hash', 400, 400), ('main', 0, 800), "
                        "('parse', 200, 600), ('walk', 200, 200)]");
    assert_string_equal(firefox_functions("wall", "8"),
                        "['worker', ('[blocked]', 500, 500), ('_start', 0, 600), ('main', 0, 600), "
                        "('parse', 0, 100), ('walk', 100, 600)]");
}

TEST(speedscope_reads_its_format)
{
    invent_story();
    report_with("-o", "out.speedscope.json");
    check_in_browser("exports.mjs");
}

TEST(the_svg_zooms_and_searches)
{
    invent_story();
    report_with("-o", "out.svg");
    report_with("-o", "callers.svg", "--callers");
    check_in_browser("exports.mjs");
}

RUN_TESTS(CASE(json_has_the_functions_and_the_stacks), CASE(go_reads_pprof),
          CASE(the_firefox_profiler_reads_its_format), CASE(speedscope_reads_its_format),
          CASE(the_svg_zooms_and_searches))
