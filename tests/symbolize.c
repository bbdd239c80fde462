/* `perflet symbolize`, and our own reader of line tables against libdw's. */
#include "recording.h"

#include <elfutils/libdw.h>
#include <fcntl.h>
#include <inttypes.h>
#include <perflet/symbolizer.h>

static void expect_lines_of_libdw(const char *path)
{
    struct perflet_symbolizer *symbolizer;
    expect_ok(perflet_symbolizer_open(
        &(struct perflet_symbolizer_options){.size = sizeof(struct perflet_symbolizer_options),
                                             .path = path},
        &symbolizer, &error));
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
    Dwarf_Die unit;
    size_t compared = 0;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Addr base;
        Dwarf_Addr address;
        Dwarf_Addr end;
        for (ptrdiff_t range = 0;
             (range = dwarf_ranges(&unit, range, &base, &address, &end)) > 0;) {
            for (; address < end; address++) {
                const struct perflet_frame *frame;
                Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
                int line;
                if (dwarf_lineno(row, &line) != 0)
                    continue;
                expect_ok(perflet_symbolizer_lookup(symbolizer, address, &frame, &error));
                const char *file = dwarf_linesrc(row, NULL, NULL);
                expect(frame->file && frame->line == (uint32_t)line && strstr(frame->file, file),
                       "%#" PRIx64 " is at %s:%d, not %s:%u", address, file, line, frame->file,
                       frame->line);
                compared++;
            }
        }
    }
    assert_true(compared > 1000);
    dwarf_end(dwarf);
    close(fd);
    perflet_symbolizer_close(symbolizer);
}

TEST(every_version_of_line_table_reads_as_in_libdw)
{
    static const char *const compilers[] = {"gcc", "clang"};
    static const char *const forms[] = {"-gdwarf-2", "-gdwarf-3", "-gdwarf-4",
                                        "-gdwarf-5", "-gdwarf64", "-ffunction-sections"};
    for (size_t i = 0; i < COUNT(compilers); i++) {
        need_program(compilers[i]);
        for (size_t form = 0; form < COUNT(forms); form++) {
            skip_unless(compile(compilers[i], "known.c", forms[form], "-o", "built"),
                        "a compiler lacks a form of DWARF");
            expect_lines_of_libdw("built");
        }
    }
}

static const char *address_of(const char *function)
{
    return output_of("sh", "-c",
                     format("nm known | awk '$3 == \"%s\" {printf \"0x%%s\", $1}'", function));
}

TEST(it_prints_what_addr2line_does)
{
    need_program("addr2line");
    expect(compile("gcc", "known.c", "-gdwarf-4", "-o", "built"), "gcc failed");
    output_of("sh", "-c",
              "objdump -d --no-show-raw-insn built | awk '/^[0-9a-f]+ </ {wanted = "
              "/<(inlined|middle|split)>/} "
              "wanted && /^ / && !/nop|xchg/ {print $1}' | tr -d : | sort -r >addresses");
    const char *ours = output_of("sh", "-c", "./perflet symbolize -a -e built <addresses");
    assert_string_equal(
        ours, output_of("sh", "-c", "addr2line -afi -e built <addresses | sed 's/ (discr.*//'"));
    expect_text(ours, "\ninner_inlined\n");
}

TEST(a_debug_file_gives_the_names_of_its_binary)
{
    need_program("objcopy");
    const char *const linking[] = {"-pie", "-no-pie"};
    for (size_t i = 0; i < COUNT(linking); i++) {
        expect(compile("gcc", "known.c", linking[i], "-o", "built"), "gcc failed");
        shell("objcopy --only-keep-debug built built.debug; "
              "nm built | awk '$2 ~ /^[Tt]$/ {print $1}' >addresses");
        const char *ours = output_of("sh", "-c", "./perflet symbolize -e built.debug <addresses");
        expect_text(ours, "\nmiddle\n/");
        assert_string_equal(ours, output_of("sh", "-c", "./perflet symbolize -e built <addresses"));
    }
}

TEST(addresses_are_read_in_any_ordinary_form)
{
    const char *plain = output_of("./perflet", "symbolize", "-e", "known", address_of("spin"),
                                  address_of("middle"));
    assert_int_equal(strncmp(plain, "spin\n", 5), 0);
    const char *typed = format("\xef\xbb\xbf %s\t\r\n\r\n0X%llX", address_of("spin") + 2,
                               strtoull(address_of("middle"), NULL, 16));
    write_file("typed", typed, strlen(typed));
    assert_string_equal(output_of("sh", "-c", "./perflet symbolize -fiC -e known <typed"), plain);
}

TEST(each_line_is_answered_before_the_next_is_read)
{
    const char *script = "import subprocess as s, sys\n"
                         "p = s.Popen(['./perflet', 'symbolize', '-e', 'known'], stdin=s.PIPE, "
                         "stdout=s.PIPE, text=True)\n"
                         "print(sys.argv[1], file=p.stdin, flush=True)\n"
                         "print(p.stdout.readline(), end='')\n";
    assert_string_equal(
        output_of("timeout", "60", "/usr/bin/python3", "-c", script, address_of("spin")), "spin\n");
}

TEST(mistakes_are_named_and_keep_the_other_answers_in_place)
{
    struct process process = run("./perflet", "symbolize", "-e", "known", "main",
                                 "ffffffff81000000", address_of("spin"));
    expect_status(process, 1);
    expect_text(process.err, "'main' is not a hexadecimal address");
    expect_text(process.out, "??\n??:0\n??\n??:0\nspin\n");

    expect_text(run("./perflet", "symbolize", "-e", "mix.py", "1").err, "it is not an ELF file");
    expect_text(run("./perflet", "symbolize", "-e", "missing", "1").err, "No such file");
    expect_status(run("./perflet", "symbolize", "1"), 2);
}

RUN_TESTS(CASE(every_version_of_line_table_reads_as_in_libdw), CASE(it_prints_what_addr2line_does),
          CASE(a_debug_file_gives_the_names_of_its_binary),
          CASE(addresses_are_read_in_any_ordinary_form),
          CASE(each_line_is_answered_before_the_next_is_read),
          CASE(mistakes_are_named_and_keep_the_other_answers_in_place))
