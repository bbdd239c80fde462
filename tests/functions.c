/* What tells one function from another: demangled names, signatures, declarations, folded code. */
#include "frame_listing.h"

#include "symbol/demangle.h"

TEST(symbols_of_each_language_are_demangled)
{
    static const char *const cases[][3] = {
        {"_ZN2ns4Type6methodEi.cold", "ns::Type::method", "(int)"},
        {"_ZNKR2ns4Type4nameB5cxx11Ev", "ns::Type::name", "() const &"},
        {"_Z3maxIiET_S0_S0_", "max<int>", "(int, int)"},
        {"_Z4workPFviE._omp_fn.0", "work", "(void (*)(int))"},
        {"_ZZN2ns1fEiENKUlvE_clEv", "ns::f::{lambda()#1}::operator()", "() const in f(int)"},
        {"_ZZ1fvENKUlvE_clEv", "f::{lambda()#1}::operator()", "() const"},
        {"_ZThn8_N1A1fEi", "non-virtual thunk to A::f", "(int)"},
        {"_ZTH5value", "TLS init function for value"},
        {"_ZN4core3ptr13drop_in_place17h0123456789abcdefE", "core::ptr::drop_in_place"},
        {"_D3app4Grid4stepMFiZv", "app.Grid.step", "(int)"},
        {"_D3app5outerFiZ5innerMFZv", "app.outer.inner", "() in outer(int)"},
        {"_Dmain", "D main"},
        {"_DYNAMIC", "_DYNAMIC"},
        {"camlStdlib__List__map_482", "Stdlib.List.map_482"},
        {"camlGrid.$2b$2b_17", "Grid.++_17"},
        {"camlCase", "camlCase"},
        {"caml_alloc", "caml_alloc"},
        {"Ljava/lang/String;hashCode()I", "java.lang.String.hashCode", "()"},
        {"Lshop/Cart;add(J[[Lshop/Item;Z)V", "shop.Cart.add", "(long, shop.Item[][], boolean)"},
        {"Lshop/Cart;add(Q)V", "Lshop/Cart;add(Q)V"},
        {"Lshop/Cart;add(I", "Lshop/Cart;add(I"},
        {"__grid_MOD_step", "grid::step"},
        {"grid__step", "grid.step"},
        {"grid__step__2", "grid.step", " #2"},
        {"grid__Oadd", "grid.\"+\""},
        {"__libc_malloc", "__libc_malloc"},
    };
    struct pfl_pool pool = {0};
    struct pfl_function_name function;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_true(
            pfl_demangle_function(&(struct pfl_demangler){&pool, true}, cases[i][0], &function));
        assert_string_equal(function.name, cases[i][1]);
        assert_string_equal(function.signature ?: "none", cases[i][2] ?: "none");
    }
    assert_string_equal(pfl_demangle(&pool, "grid__step"), "grid__step"); /* in a C program */
    pfl_pool_free(&pool);
}

/* Each parameter is an associative array whose keys and values both repeat the parameter before. */
TEST(a_d_symbol_whose_name_would_fill_the_memory_stays_as_it_is)
{
    const char *symbol = "_D1fFHii";
    struct pfl_pool pool = {0};
    for (int i = 0; i < 60; i++) {
        if (i == 2)
            expect_text(pfl_demangle(&pool, format("%sZv", symbol)), "f");
        symbol = format("%s%s", symbol, i ? "HQgQi" : "HQeQg");
    }
    symbol = format("%sZv", symbol);
    assert_string_equal(pfl_demangle(&pool, symbol), symbol);
    pfl_pool_free(&pool);
}

TEST(ada_names_are_demangled_inlined_or_not)
{
    need_program("gnatmake");
    static const char source[] =
        "procedure Grid is\n"
        "  Total : Integer := 0; pragma Volatile (Total);\n"
        "  procedure Add is begin Total := Total + 1; end Add; pragma Inline_Always (Add);\n"
        "  procedure Step (N : Integer); pragma No_Inline (Step);\n"
        "  procedure Step (N : Integer) is begin for I in 1 .. N loop Add; end loop; end Step;\n"
        "begin Step (Total + 9); end Grid;\n";
    write_file("grid.adb", source, strlen(source));
    const char *const runtimes[] = {"-shared", "-static"};
    for (size_t i = 0; i < COUNT(runtimes); i++) {
        shell(format("rm -f grid; gnatmake -q -g -O1 grid -bargs %s", runtimes[i]));
        const char *frames = list_frames("grid", 0);
        expect_text(frames, "\ngrid.step|");
        expect_text(frames, "\ngrid.add|");
    }
}

/* Clang numbers local lambdas in the order in which it emits them, which depends on the flags. */
static char *list_without_clangs_numbers(const char *path)
{
    char *frames = format("%s", list_frames(path, 0));
    for (char *at = frames; (at = strstr(at, "$_")); at += 2)
        at[2] = '0';
    return frames;
}

/* The demangler's reading of the symbols of an unoptimised build is the truth. */
static void expect_functions_of_plain_build(const char *compiler, const char *flags,
                                            const char *afterwards)
{
    expect(compile(compiler, "overloads.cpp", "-O0", "-o", "plain"), "%s failed", compiler);
    const char *plain = list_without_clangs_numbers("plain");
    shell(
        format("%s -O2 -g %s " PROGRAMS "overloads.cpp -o built; %s", compiler, flags, afterwards));
    size_t compared = 0;
    for (char *line, *rest = list_without_clangs_numbers("built"); (line = strsep(&rest, "\n"));) {
        if (strchr(line, '(')) {
            expect(strstr(plain, format("\n%s\n", line)), "%s %s: %s is not in:%s", compiler, flags,
                   line, plain);
            compared++;
        }
    }
    assert_true(compared >= 15);
}

TEST(an_inlined_function_has_the_identity_of_its_symbol)
{
    need_program("g++");
    expect_functions_of_plain_build("g++", "", "");
    expect_functions_of_plain_build("g++", "-gdwarf-4 -flto", "");
    expect_functions_of_plain_build("g++", "-gsplit-dwarf", "");
    need_program("clang++");
    expect_functions_of_plain_build("clang++", "", "");
    need_program("dwz");
    expect_functions_of_plain_build("g++", "",
                                    "cp built other; dwz -r -m shared.debug built other");
}

TEST(overloads_differ_without_debug_information)
{
    need_program("g++");
    expect(compile("g++", "overloads.cpp", "-O0", "-o", "plain"), "g++ failed");
    const char *frames = list_frames("plain", ONLY_SYMBOLS);
    expect_text(frames, "\nscale|(int)|||\n");
    expect_text(frames, "\nscale|(double)|||\n");
    expect_text(frames,
                "\nscale::{lambda(int)#1}::operator()|(int) const in scale(int)|overloads.cpp||\n");
    expect_text(
        frames,
        "\nscale::{lambda(int)#1}::operator()|(int) const in scale(double)|overloads.cpp||\n");
    expect_no_text(frames, "folded"); /* a constructor has two symbols */
}

TEST(static_functions_of_one_name_differ_by_their_declaration)
{
    expect(compile("gcc", "known.c", PROGRAMS "namesakes.c", "-o", "built"), "gcc failed");
    const char *frames = list_frames("built", 0);
    assert_int_equal(count_text(frames, "\nmiddle|"), 2);
    expect_text(frames, "\nmiddle||namesakes.c:9||\n");
    expect_text(frames, "\nstep||namesakes.c:4||\n");
    expect_text(frames, "\nfirst_user||||\n");

    shell("strip --strip-debug --keep-file-symbols built");
    frames = list_frames("built", 0);
    assert_int_equal(count_text(frames, "\nmiddle|"), 2);
    expect_text(frames, "\nmiddle||namesakes.c||\n");
    expect_text(frames, "\nfirst_user||||\n");
}

/* Each word is a function's symbol, which is public if a plus sign precedes it. */
static void write_unit(const char *path, const char *words)
{
    const char *source = "";
    char *rest = format("%s", words);
    for (int i = 0; rest; i++) {
        const char *word = strsep(&rest, " ");
        source = format("%s%s void f%d(void) __asm__(\"%s\"); void f%d(void) {}\n", source,
                        *word == '+' ? "" : "static", i, word + (*word == '+'), i);
    }
    write_file(path, source, strlen(source));
}

TEST(clones_have_the_identity_of_their_function_without_debug_information)
{
    write_unit("a.c", "open.part.0 +open own own.cold own.part.0.cold lone.isra.0 far.cold "
                      "_Z4bothi.isra.0 _ZL4eachi.isra.0");
    write_unit("b.c", "own _Z4bothi.isra.0 _ZL4eachi.isra.0");
    write_unit("c.c", "+lone +far +own +main");
    output_of("gcc", "-O0", "a.c", "b.c", "c.c", "-o", "built");
    const char *frames = list_frames("built", 0);
    const char *const functions[] = {
        "open|||", "own||a.c|", "own||b.c|",    "own|||",          "lone||a.c|",
        "lone|||", "far|||",    "both|(int)||", "each|(int)|a.c|", "each|(int)|b.c|"};
    for (size_t i = 0; i < COUNT(functions); i++)
        expect_text(frames, format("\n%s", functions[i]));
    assert_int_equal(count_text(frames, "|a.c|") + count_text(frames, "|b.c|"), 5);
}

static void expect_callers_to_name_folded_code(void)
{
    expect_text(list_frames("built", 0), "|folded\n");
    const char *const functions[] = {"decode", "encode"};
    for (size_t i = 0; i < COUNT(functions); i++) {
        record("./built", functions[i]);
        expect_all(folded(), ";main;..code", format(";main;%s(;|$)", functions[i]));
        const char *samples = output_of("./perflet", "script");
        expect_text(samples, format(" %s+0x", functions[i]));
        expect_no_text(samples, format(" %s+0x", functions[1 - i]));
        const char *table = output_of("./perflet", "report");
        expect_no_text(table, format(" %s ", functions[1 - i]));
        expect_no_text(table, format(" %s\n", functions[1 - i]));
    }
}

TEST(code_that_the_compiler_folded_is_named_by_its_call_site)
{
    need_sampling();
    expect(compile("gcc", "twins.c", "-DLINKAGE=static", "-gdwarf-4", "-o", "built"), "gcc failed");
    expect_callers_to_name_folded_code();
}

TEST(code_that_the_linker_folded_is_named_by_its_call_site_or_else_marked)
{
    need_sampling();
    const char *const builds[][2] = {{"gcc", "-fuse-ld=gold"}, {"clang", "-fuse-ld=lld"}};
    for (size_t i = 0; i < COUNT(builds); i++) {
        skip_unless(compile(builds[i][0], "twins.c", "-O1", "-DWITH_POINTER", "-ffunction-sections",
                            builds[i][1], "-Wl,--icf=all", "-o", "built"),
                    "gold, clang or lld is not installed");
        expect_callers_to_name_folded_code();
    }
    record("./built", "pointer");
    expect_all(folded(), ";main;..code", ";main;..code \\[or identical code\\]");
}

TEST(aliases_are_not_folded_code)
{
    expect(compile("gcc", "known.c", "-static", "-o", "built"), "gcc failed");
    const char *frames = list_frames("built", ONLY_SYMBOLS);
    expect_text(frames, "\nmalloc||||\n");
    expect_text(frames, "\nopen||||\n");
}

RUN_TESTS(CASE(symbols_of_each_language_are_demangled),
          CASE(a_d_symbol_whose_name_would_fill_the_memory_stays_as_it_is),
          CASE(ada_names_are_demangled_inlined_or_not),
          CASE(an_inlined_function_has_the_identity_of_its_symbol),
          CASE(overloads_differ_without_debug_information),
          CASE(static_functions_of_one_name_differ_by_their_declaration),
          CASE(clones_have_the_identity_of_their_function_without_debug_information),
          CASE(code_that_the_compiler_folded_is_named_by_its_call_site),
          CASE(code_that_the_linker_folded_is_named_by_its_call_site_or_else_marked),
          CASE(aliases_are_not_folded_code))
