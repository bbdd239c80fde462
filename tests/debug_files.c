/* Names, lines and inlined calls that are kept outside the binary, or compressed. */
#include "recording.h"

#include <arpa/inet.h>
#include <elf.h>
#include <signal.h>
#include <sys/socket.h>

#define WITH_INLINES FROM_MAIN ";inlined;outer_inlined;inner_inlined;middle;spin"
#define WITHOUT_INLINES FROM_MAIN ";inlined;middle;spin"

static void shell(const char *line)
{
    output_of("sh", "-ec", line);
}

#define build(...) expect(compile("gcc", "known.c", "-o", "built", __VA_ARGS__), "gcc failed")

static struct process expect_names(const char *pattern)
{
    struct process process = record("./built", "inlined", "0.1");
    expect_all(folded_with("--exact"), IN_SPIN, pattern);
    return process;
}

static void split_off(const char *compression)
{
    shell(format("objcopy --only-keep-debug --compress-debug-sections=%s built built.debug; "
                 "strip built; objcopy --add-gnu-debuglink=built.debug built",
                 compression));
}

TEST(a_compressed_debug_file_is_read)
{
    need_sampling();
    const char *kinds[] = {"zlib-gabi", "zlib-gnu", "zstd"};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        build("-g");
        skip_unless(strstr(output_of("objcopy", "--help"), kinds[i]),
                    "objcopy lacks a compression");
        split_off(kinds[i]);
        expect_text(expect_names(WITH_INLINES).err, "spin (ways.h:");
    }
}

TEST(an_unknown_compression_is_named)
{
    need_sampling();
    build("-gz=zlib");
    size_t size;
    char *bytes = read_file("built", &size);
    const Elf64_Ehdr *header = (const void *)bytes;
    skip_unless(header->e_ident[EI_CLASS] == ELFCLASS64, "it edits a 64-bit file");
    const Elf64_Shdr *sections = (const void *)(bytes + header->e_shoff);
    for (size_t i = 0; i < header->e_shnum; i++)
        if (sections[i].sh_flags & SHF_COMPRESSED)
            memcpy(bytes + sections[i].sh_offset, &(Elf64_Word){77}, sizeof(Elf64_Word));
    write_file("built", bytes, size);
    const char *said = expect_names(WITHOUT_INLINES).err;
    expect_text(said, "compression");
    expect_text(said, "77");
}

TEST(a_debug_file_of_another_build_is_refused)
{
    need_sampling();
    build("-g");
    split_off("none");
    expect(compile("gcc", "known.c", "-O1", "-o", "built.debug"), "gcc failed");
    expect_text(record("./built", "inlined", "0.1").err, "built.debug: it is from another build");
    expect_no_text(folded(), "middle");
}

TEST(unwind_tables_may_be_in_the_debug_file_alone)
{
    need_sampling();
    build("-fno-asynchronous-unwind-tables");
    split_off("zlib");
    expect_names(WITH_INLINES);
}

TEST(mini_debug_info_gives_function_names)
{
    need_sampling();
    need_program("xz");
    build("-g");
    shell("objcopy --only-keep-debug built mini; strip --strip-debug mini; strip built; "
          "xz -f mini; objcopy --add-section .gnu_debugdata=mini.xz built");
    expect_names(WITHOUT_INLINES);
}

TEST(split_dwarf_is_followed)
{
    need_sampling();
    const char *compilers[] = {"gcc", "clang"};
    const char *versions[] = {"-gdwarf-4", "-gdwarf-5"};
    for (size_t i = 0; i < 4; i++) {
        need_program(compilers[i / 2]);
        shell(format("rm -f *.dwo; %s -O2 -D_GNU_SOURCE -gsplit-dwarf %s -c " PROGRAMS
                     "known.c; gcc -pthread known.o -o built",
                     compilers[i / 2], versions[i % 2]));
        expect_names(WITH_INLINES);
        shell("rm known.dwo");
        expect_text(expect_names(";middle;spin").err, "known.dwo");
    }
}

TEST(what_dwz_moved_to_a_shared_file_is_found)
{
    need_sampling();
    need_program("dwz");
    const char *forms[] = {"-r", "--dwarf-5 -M $PWD/shared.debug"};
    for (size_t i = 0; i < COUNT(forms); i++) {
        build("-g");
        shell(format("cp built twin; rm -f shared.debug; dwz -m shared.debug %s built twin",
                     forms[i]));
        split_off("zlib");
        expect_names(WITH_INLINES);
        shell("rm shared.debug");
        expect_text(expect_names(FROM_MAIN ";inlined;.*middle;spin").err, "shared.debug");
    }
}

static int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    bool found = fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 &&
                 getsockname(fd, (struct sockaddr *)&address, &size) == 0;
    close(fd);
    return found ? ntohs(address.sin_port) : 0;
}

/* The protocol is plain files over HTTP, and unlike debuginfod this server keeps to loopback. */
TEST(a_debuginfod_server_is_asked_only_if_the_variable_is_set)
{
    need_sampling();
    skip_unless(strstr(run("/sbin/ldconfig", "-p").out, "libdebuginfod.so.1"),
                "libdebuginfod is not installed");
    int port = free_port();
    skip_unless(port, "there is no loopback network");
    build("-g");
    shell("id=$(readelf -n built | sed -n 's/.*Build ID: //p'); mkdir -p served/buildid/$id; "
          "objcopy --only-keep-debug built served/buildid/$id/debuginfo; strip built");
    struct process server = start_until_ready(
        NULL, WORDS("/usr/bin/python3", "-c",
                    format("import http.server as h, os\n"
                           "server = h.HTTPServer(('127.0.0.1', %d), h.SimpleHTTPRequestHandler)\n"
                           "open('ready', 'w'); os.chdir('served'); server.serve_forever()",
                           port)));

    record("./built", "inlined", "0.1");
    const char *unasked = folded();
    setenv("no_proxy", "*", 1);
    setenv("DEBUGINFOD_CACHE_PATH", "cache", 1);
    setenv("DEBUGINFOD_URLS", format("http://127.0.0.1:%d", port), 1);
    struct process asking = run("./perflet", "record", "./built", "inlined", "0.1");
    kill(server.pid, SIGKILL);
    finish(server);
    setenv("DEBUGINFOD_CACHE_PATH", "other-cache", 1);
    struct process unanswered =
        run("./perflet", "record", "-o", "/dev/null", "./built", "inlined", "0.1");
    unsetenv("DEBUGINFOD_URLS");

    expect_no_text(unasked, "middle");
    expect_status(asking, 0);
    expect_all(folded(), IN_SPIN, WITH_INLINES);
    expect_text(unanswered.err, "DEBUGINFOD_URLS gave no answer");
}

RUN_TESTS(CASE(a_compressed_debug_file_is_read), CASE(an_unknown_compression_is_named),
          CASE(a_debug_file_of_another_build_is_refused),
          CASE(unwind_tables_may_be_in_the_debug_file_alone),
          CASE(mini_debug_info_gives_function_names), CASE(split_dwarf_is_followed),
          CASE(what_dwz_moved_to_a_shared_file_is_found),
          CASE(a_debuginfod_server_is_asked_only_if_the_variable_is_set))
