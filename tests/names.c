/* Functions, files and lines, against binutils and against what the sources say. */
#include "recording.h"

#include "binary/kallsyms.h"
#include "names/cache.h"
#include "symbol/demangle.h"

#include <inttypes.h>

struct named {
    struct pfl_binaries binaries;
    struct pfl_binary *binary;
    struct pfl_name_cache names;
};

static void open_named(struct named *named, const char *path)
{
    *named = (struct named){0};
    char *absolute = realpath(path, NULL);
    expect(absolute, "there is no %s", path);
    named->binary = pfl_binaries_get(&named->binaries, absolute, NULL);
    free(absolute);
    assert_non_null(pfl_binary_image(named->binary));
}

static void close_named(struct named *named)
{
    pfl_name_cache_free(&named->names);
    pfl_binaries_free(&named->binaries);
}

static const struct perflet_frame *frame_at(struct named *named, uint64_t address)
{
    const struct pfl_segment *segment = pfl_image_segment(named->binary->image, address);
    uint64_t offset = address - segment->address + segment->offset;
    return pfl_name_cache_look_up(&named->names, named->binary, offset);
}

/* Takes addr2line's answer for one address, and compares lines and the names of inlined calls. */
static bool agrees_with_addr2line(const struct perflet_frame *frame, char **answer)
{
    bool agrees = true;
    while (**answer && strncmp(*answer, "0x", 2) != 0) {
        const char *function = strsep(answer, "\n");
        const char *place = strsep(answer, "\n");
        unsigned long line = strtoul(strrchr(place, ':') + 1, NULL, 10);
        agrees &= frame && frame->line == line;
        if (frame && frame->inlined_into) /* glibc's assembler names have a prefix */
            agrees &= strstr(function, frame->function) != NULL;
        frame = frame ? frame->inlined_into : NULL;
    }
    return agrees && !frame;
}

static void expect_lines_of_addr2line(const char *path, double least_share)
{
    enum {
        ADDRESSES = 1500
    };
    struct named named;
    Elf64_Shdr text;
    open_named(&named, path);
    expect(pfl_image_section(named.binary->image, ".text", &text), "no code in %s", path);
    FILE *list = fopen("addresses", "we");
    for (int i = 0; i < ADDRESSES; i++)
        fprintf(list, "%" PRIx64 "\n", text.sh_addr + random_below(text.sh_size));
    fclose(list);

    char *answer = output_of("sh", "-c", "addr2line -afi -e \"$0\" <addresses", path);
    int compared = 0;
    int agreed = 0;
    while (*answer) {
        uint64_t address = strtoull(strsep(&answer, "\n"), NULL, 16);
        const struct perflet_frame *frame = frame_at(&named, address);
        bool agrees = agrees_with_addr2line(frame, &answer);
        compared += frame->line != 0;
        agreed += frame->line && agrees;
    }
    expect(compared > ADDRESSES / 5 && agreed >= least_share * compared, "%s: %d of %d agree", path,
           agreed, compared);
    close_named(&named);
}

static const char *libc_path(void)
{
    return output_of("sh", "-c", "ldd ./known | awk '/libc\\.so/ { printf \"%s\", $3 }'");
}

TEST(lines_and_inlined_calls_are_those_of_addr2line)
{
    need_program("addr2line");
    expect_lines_of_addr2line("known", 1);
#ifndef __clang__ /* addr2line misses some of its inlined calls */
    expect_lines_of_addr2line("perflet", 1);
#endif
}

TEST(the_systems_debug_file_is_found_by_build_id)
{
    need_program("addr2line");
    skip_unless(run("dpkg", "-s", "libc6-dbg").status == 0, "libc6-dbg is not installed");
    expect_lines_of_addr2line(libc_path(), 0.995);
}

/* Lines of objdump such as "0000000000001030 <getpid@plt>:". */
static void expect_labels_of_objdump(const char *path)
{
    struct named named;
    size_t stubs = 0;
    open_named(&named, path);
    char *rest = output_of("sh", "-c", "objdump -d \"$0\" | grep '>:$' | grep -v '[-.]'", path);
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        char *label = strchr(line, '<') + 1;
        *strchr(label, '>') = '\0';
        assert_string_equal(frame_at(&named, strtoull(line, NULL, 16))->function, label);
        stubs += strstr(label, "@plt") != NULL;
    }
    assert_true(stubs > 10);
    close_named(&named);
}

TEST(functions_and_stubs_have_the_labels_of_objdump)
{
    need_program("objdump");
    skip_unless(access("assembly", X_OK) == 0, "only x86-64 stubs are named");
    output_of("objcopy", "--strip-debug", "known", "symbols-only");
    expect_labels_of_objdump("symbols-only");
    skip_unless(access("known-lld", X_OK) == 0, "lld is not installed");
    output_of("objcopy", "--strip-debug", "known-lld", "symbols-only");
    expect_labels_of_objdump("symbols-only");
}

TEST(an_address_without_a_symbol_is_not_given_its_neighbours)
{
    need_sampling();
    need_program("objcopy");
    output_of("objcopy", "--strip-debug", "--strip-symbol=spin", "known", "gap");
    unsigned long spin = strtoul(output_of("sh", "-c", "nm known | grep ' spin$'"), NULL, 16);
    record("./gap", "middle");
    expect_share(folded(), ";middle", format(FROM_MAIN ";middle;gap\\+0x%lx", spin), 0.9, 1);

    output_of("strip", "-o", "bare", "known");
    expect_text(record("./bare", "middle").err,
                "/bare that have no symbols: install its debug package");
    expect_share(folded(), "^bare", format("(;bare\\+0x[0-9a-f]+){2};bare\\+0x%lx", spin), 0.8, 1);
}

static void expect_named_by_debug_file(const char *const *words, bool found)
{
    struct process process = record_words(NULL, words);
    long named =
        samples_matching(folded_with("--lines"), ";inner_inlined \\(known.c:[0-9]+\\);middle");
    expect((named > 20) == found, "%s", process.err);
}

TEST(debug_files_are_found_by_link_and_by_build_id)
{
    need_sampling();
    need_program("objcopy");
    shell("objcopy --only-keep-debug --compress-debug-sections known app.debug; "
          "objcopy --strip-all --add-gnu-debuglink=app.debug known app; "
          "objcopy --remove-section=.note.gnu.build-id app app-without-id");
    expect_named_by_debug_file(WORDS("./app", "inlined", "0.1"), true);
    shell("mkdir .debug; mv app.debug .debug");
    expect_named_by_debug_file(WORDS("./app-without-id", "inlined", "0.1"), true);

    shell("id=$(readelf -n app | awk '/Build ID/ { print $3 }'); rest=${id#??}; "
          "folder=store/.build-id/${id%$rest}; mkdir -p $folder; "
          "mv .debug/app.debug $folder/$rest.debug");
    expect_named_by_debug_file(WORDS("./app", "inlined", "0.1"), false);
    expect_named_by_debug_file(WORDS("--debug-dir", "nowhere:store", "./app", "inlined", "0.1"),
                               true);

    output_of("objcopy", "--only-keep-debug", "known-fp", "app.debug");
    expect_named_by_debug_file(WORDS("./app-without-id", "inlined", "0.1"), false);
    expect_text(record("./app", "inlined", "0.1").err, "app.debug: it is from another build");
}

TEST(a_recording_keeps_its_names_when_the_binary_goes)
{
    need_sampling();
    record("sh", "-c", "cp known brief; ./brief inlined; rm brief; cp shapes brief");
    expect_all(folded(), "^brief.*;spin",
               FROM_MAIN ";inlined;outer_inlined;inner_inlined;middle;spin");

    /* Of a large file no copy is kept. Its new bytes must not name the old samples. */
    struct process process =
        record("sh", "-c", "cp known brief; truncate -s 5M brief; ./brief middle; cp shapes brief");
    expect_text(process.err, "brief has no names: it has changed since it ran");
    assert_int_equal(samples_matching(folded(), "geometry|;main"),
                     samples_matching(folded(), "^(sh|cp).*;main"));
}

TEST(cpp_frames_are_qualified_and_have_no_parameters)
{
    need_sampling();
    record("./shapes");
    expect_all(folded(), ";geometry::spin",
               FROM_MAIN ";geometry::draw;geometry::draw::(\\{lambda[^;]*|\\$_0)::operator\\(\\);"
                         "geometry::\\(anonymous namespace\\)::Painter::stroke;"
                         "geometry::Circle<double>::grow;geometry::spin");
}

TEST(rust_frames_have_no_hashes)
{
    need_sampling();
    need_program("rustc");
    output_of("rustc", "-O", "-g", SOURCE_DIRECTORY "/tests/programs/orbit.rs");
    record("-F", "4999", "./orbit");
    expect_all(folded(), "physics::pull",
               "^orbit;_start;.*;orbit::main;<orbit::physics::Moon as orbit::physics::Body>::step;"
               "orbit::physics::pull");
}

TEST(symbols_are_demangled_and_tidied)
{
    static const char *const pairs[][2] = {
        {"main", "main"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"parse.constprop.0.isra.0", "parse"},
        {"parse.cold", "parse"},
        {"main.part", "main.part"},
        {"work._omp_fn.0", "work._omp_fn.0"},
        {"_ZN2ns4Type6methodEi.cold", "ns::Type::method"},
        {"_ZNK2ns4Type4nameB5cxx11Ev", "ns::Type::name"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back"},
        {"_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f"},
        {"_ZZN2ns1fEiENKUlvE_clEv", "ns::f::{lambda()#1}::operator()"},
        {"_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.123", "core::ptr::drop_in_place"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"_Znot_mangled", "_Znot_mangled"},
        {"", ""},
    };
    struct pfl_pool pool = {0};
    for (size_t i = 0; i < COUNT(pairs); i++) {
        struct pfl_function_name function;
        assert_true(
            pfl_demangle_function(&(struct pfl_demangler){&pool, true}, pairs[i][0], &function));
        assert_string_equal(function.name, pairs[i][1]);
    }
    pfl_pool_free(&pool);
}

TEST(kernel_symbols_end_where_the_next_begins)
{
    char text[] = "ffffffff81000000 T _text\n"
                  "ffffffff81000000 T startup\n"
                  "ffffffff81000100 t helper\n"
                  "ffffffff81000200 T _etext\n"
                  "ffffffffc0001000 t probe\t[module]\n"
                  "ffffffff82000000 D data\n"
                  "0000000000000000 T hidden\n";
    struct pfl_symbols symbols = {0};
    assert_int_equal(pfl_kallsyms_parse(text, &symbols), 0);
    assert_string_equal(pfl_symbols_find(&symbols, NULL, 0xffffffff810000ff), "startup");
    assert_string_equal(pfl_symbols_find(&symbols, NULL, 0xffffffff81000100), "helper");
    assert_string_equal(pfl_symbols_find(&symbols, NULL, 0xffffffffc0001010), "probe");
    assert_null(pfl_symbols_find(&symbols, NULL, 0xffffffff81000200));
    assert_null(pfl_symbols_find(&symbols, NULL, 0xffffffff82000008));
    assert_null(pfl_symbols_find(&symbols, NULL, 0xffffffffc0101000));
    assert_null(pfl_symbols_find(&symbols, NULL, 0x10));
    pfl_symbols_free(&symbols);
}

RUN_TESTS(CASE(lines_and_inlined_calls_are_those_of_addr2line),
          CASE(the_systems_debug_file_is_found_by_build_id),
          CASE(functions_and_stubs_have_the_labels_of_objdump),
          CASE(an_address_without_a_symbol_is_not_given_its_neighbours),
          CASE(debug_files_are_found_by_link_and_by_build_id),
          CASE(a_recording_keeps_its_names_when_the_binary_goes),
          CASE(cpp_frames_are_qualified_and_have_no_parameters), CASE(rust_frames_have_no_hashes),
          CASE(symbols_are_demangled_and_tidied), CASE(kernel_symbols_end_where_the_next_begins))
