/* Stacks are followed from one stack to another, and a fiber's first function is a root. */
#include "recording.h"

TEST(a_table_leads_back_from_a_stack_at_any_address)
{
    need_sampling();
    need_x86_64();
    static const char *const ways[] = {"lower", "higher"};
    for (size_t i = 0; i < COUNT(ways); i++) {
        record("./fibers", ways[i]);
        expect_share(folded(), IN_SPIN, "^fibers;[^;[]+;[^;]+;worker;call_on_stack;middle;spin",
                     0.99, 1);
    }
}

TEST(a_placeholder_for_a_return_address_marks_an_inferred_root)
{
    need_sampling();
    need_x86_64();
    static const char *const ways[] = {"zero", "marker", "guard"};
    for (size_t i = 0; i < COUNT(ways); i++) {
        record("./fibers", ways[i], "0.1");
        expect_all(folded(), IN_SPIN, "^fibers;entry;middle;spin");
        expect_all(folded_with("--exact"), IN_SPIN, "^fibers;\\[truncated\\];middle;spin");
    }
    record("./fibers", "garbage", "0.1");
    expect_all(folded(), IN_SPIN, "^fibers;\\[truncated\\];entry;middle;spin");
}

TEST(a_fiber_of_boost_has_an_exact_root)
{
    need_sampling();
    need_x86_64();
    skip_unless(run("./fibers", "boost", "0").status != 3, "Boost.Context is not installed");
    record("./fibers", "boost", "0.1");
    expect_all(folded_with("--exact"), IN_SPIN, "^fibers;make_fcontext;entry;middle;spin");
}

#define GO_MAIN "^switches;runtime.goexit;runtime.main;main.main;"
#define INTO_C(function) "main._Cfunc_" function ";runtime.cgocall;runtime.asmcgocall;" function ";"

static const char *record_go(const char *test, const char *way)
{
    skip_test_unless(may(MAY_SAMPLE), test, "perf_event_open is not permitted");
    skip_test_unless(access("assembly", X_OK) == 0, test, "it has x86-64 code");
    skip_test_unless(run("go", "version").status == 0, test, "go is not installed");
    if (access("switches", X_OK) != 0)
        shell("cp " PROGRAMS "switches.go .; "
              "CC=gcc CGO_ENABLED=1 GOCACHE=$PWD/cache go build switches.go");
    record("-F", "2999", "./switches", way);
    return folded_with("--no-inline");
}

TEST(c_has_its_go_callers)
{
    expect_share(record_go(__func__, "c"), ";c_leaf", GO_MAIN "main.intoC;" INTO_C("c_outer"), 0.99,
                 1);
    expect_share(record_go(__func__, "frameless"), ";c_leaf",
                 GO_MAIN "main.intoFramelessC;" INTO_C("c_frameless"), 0.99, 1);
}

TEST(a_callback_has_its_c_callers_and_their_go_callers)
{
    expect_share(record_go(__func__, "callback"), ";main.spin",
                 GO_MAIN "main.throughC;" INTO_C(
                     "c_calls_back") "goCallback;crosscall2;"
                                     "runtime.cgocallback;.*;main.descend;main.spin",
                 0.99, 1);
}

TEST(the_system_stack_has_the_goroutine_that_called_it)
{
    expect_share(record_go(__func__, "system"), ";runtime.(stop|start)TheWorld.func1",
                 GO_MAIN "main.readStatistics;runtime.ReadMemStats;"
                         "runtime.(stop|start)TheWorld;runtime.systemstack;",
                 0.99, 1);
    record_go(__func__, "vdso");
    expect_share(folded_with("--exact"), ";time.now;", GO_MAIN "main.readClock;time.Now;", 0.99, 1);
}

TEST(a_growing_stack_has_the_function_that_needed_room)
{
    expect_share(record_go(__func__, "growth"), ";runtime.copystack",
                 ";main.descend;runtime.morestack;runtime.newstack;runtime.copystack", 0.95, 1);
}

RUN_TESTS(CASE(a_table_leads_back_from_a_stack_at_any_address),
          CASE(a_placeholder_for_a_return_address_marks_an_inferred_root),
          CASE(a_fiber_of_boost_has_an_exact_root), CASE(c_has_its_go_callers),
          CASE(a_callback_has_its_c_callers_and_their_go_callers),
          CASE(the_system_stack_has_the_goroutine_that_called_it),
          CASE(a_growing_stack_has_the_function_that_needed_room))
