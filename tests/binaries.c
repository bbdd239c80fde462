/* However a program was built, its stacks are whole and exact. */
#include "recording.h"

/* The C libraries name their frames below main and a thread's function in several ways. */
#define ROOT "^built;_start;([^;]+;){1,3}main;"

static void expect_way(const char *way, const char *pattern)
{
    record("./built", way, "0.1");
    expect_all(folded_with("--exact"), IN_SPIN, pattern);
    expect_share(folded(), "^built", "truncated", 0, 0.02);
}

static void expect_known_stacks(void)
{
    expect_way("inlined", ROOT "inlined;outer_inlined;inner_inlined;middle;spin");
    expect_way("noreturn", ROOT "noreturn;last_words;middle;spin");
    expect_way("aligned", ROOT "aligned;middle;spin");
    expect_way("signalled", ROOT "signalled;kill;([^;]+;){1,2}handler;middle;spin");
    expect_way("threads", "^built;[^;[]+;[^;]+;worker;middle;spin");
    record("-F", "4999", "./built", "clocks", "0.1");
    expect_share(folded(), "clock_gettime|\\[vdso", ROOT "clocks;", 0.99, 1);
}

#define BUILT_BY(test, compiler, ...)                                         \
    TEST(test)                                                                \
    {                                                                         \
        need_sampling();                                                      \
        skip_unless(compile(compiler, "known.c", "-o", "built", __VA_ARGS__), \
                    compiler " cannot build with " #__VA_ARGS__);             \
        expect_known_stacks();                                                \
    }

BUILT_BY(linked_by_lld, "clang", "-fuse-ld=lld")
BUILT_BY(linked_by_lld_at_a_fixed_address, "clang", "-fuse-ld=lld", "-no-pie")
BUILT_BY(linked_by_mold, "gcc", "-fuse-ld=mold")
BUILT_BY(linked_by_gold_without_an_index_or_id, "gcc", "-fuse-ld=gold",
         "-Wl,--no-eh-frame-hdr,--build-id=none")
BUILT_BY(with_static_glibc, "gcc", "-static")
BUILT_BY(with_static_glibc_at_any_address, "gcc", "-static-pie")
BUILT_BY(with_only_debug_frame, "gcc", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
BUILT_BY(with_only_compressed_debug_frame, "clang", "-fno-asynchronous-unwind-tables", "-gz")
BUILT_BY(with_link_time_optimisation, "gcc", "-flto")

TEST(for_32_bit_x86)
{
    need_sampling();
    const char *linking[] = {"-pie", "-static"};
    for (size_t i = 0; i < COUNT(linking); i++) {
        skip_unless(compile("gcc", "known.c", "-o", "built", "-m32", linking[i]),
                    "gcc cannot build with -m32");
        skip_unless(run("./built", "middle", "0").status == 0, "the kernel runs no 32-bit x86");
        expect_known_stacks();
    }
}

/* musl is built without unwind tables, so its frames are inferred. */
TEST(with_musl)
{
    need_sampling();
    static const char *const ways[][2] = {
        {"inlined", ROOT "inlined;outer_inlined;inner_inlined;middle;spin"},
        {"callback", ROOT "callback;.*compare;middle;spin"},
        {"signalled", ROOT "signalled;kill;[^;]+;handler;middle;spin"},
        {"threads", "^built;[^;[]+;[^;]+;worker;middle;spin"},
    };
    const char *linking[] = {"-static", "-pie"};
    for (size_t i = 0; i < COUNT(linking); i++) {
        skip_unless(compile("musl-gcc", "known.c", "-o", "built", linking[i]),
                    "musl-gcc is not installed");
        for (size_t way = 0; way < COUNT(ways); way++) {
            record("./built", ways[way][0], "0.1");
            expect_all(folded(), IN_SPIN, ways[way][1]);
        }
    }
}

TEST(cpp_that_is_inlined_a_hundred_deep)
{
    need_sampling();
    const char *compilers[] = {"g++", "clang++"};
    for (size_t i = 0; i < COUNT(compilers); i++) {
        skip_unless(compile(compilers[i], "nested.cpp", "-o", "built"),
                    "a C++ compiler is missing");
        record("./built");
        const char *pattern = ROOT "middle";
        for (int depth = 100; depth >= 0; depth--)
            pattern = format("%s;Layer<%d>::call", pattern, depth);
        expect_all(folded_with("--exact"), IN_SPIN, format("%s;spin", pattern));
    }
}

RUN_TESTS(CASE(linked_by_lld), CASE(linked_by_lld_at_a_fixed_address), CASE(linked_by_mold),
          CASE(linked_by_gold_without_an_index_or_id), CASE(with_static_glibc),
          CASE(with_static_glibc_at_any_address), CASE(with_only_debug_frame),
          CASE(with_only_compressed_debug_frame), CASE(with_link_time_optimisation),
          CASE(for_32_bit_x86), CASE(with_musl), CASE(cpp_that_is_inlined_a_hundred_deep))
