/* Names, lines and inlined calls that are kept outside the binary, or compressed. */
#include "frame_listing.h"

#include "binary/debuginfod.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>

#define WITH_INLINES FROM_MAIN ";inlined;outer_inlined;inner_inlined;middle;spin"
#define WITHOUT_INLINES FROM_MAIN ";inlined;middle;spin"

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

/* Two units, so that a package has to find the right part of each section for the second. */
static void build_two_units(const char *compiler, const char *flags)
{
    shell(format("rm -f *.dwo *.dwp; %s -O2 -g %s -D_GNU_SOURCE -c " PROGRAMS
                 "namesakes.c " PROGRAMS "known.c; gcc -pthread namesakes.o known.o -o built",
                 compiler, flags));
}

TEST(split_dwarf_gives_the_frames_of_whole_dwarf_from_files_and_from_a_package)
{
    static const char *const builds[][3] = {
        {"gcc", "-gdwarf-4", "dwp"},
        {"gcc", "-gdwarf-5 -ffunction-sections", NULL},
        {"clang", "-gdwarf-4 -ffunction-sections", "llvm-dwp"},
        {"clang", "-gdwarf-5", "llvm-dwp"},
    };
    for (size_t i = 0; i < COUNT(builds); i++) {
        need_program(builds[i][0]);
        build_two_units(builds[i][0], builds[i][1]);
        const char *whole = list_frames("built", WITH_LINES);
        expect_text(whole, "\ninner_inlined|");
        build_two_units(builds[i][0], format("%s -gsplit-dwarf", builds[i][1]));
        expect(strcmp(list_frames("built", WITH_LINES), whole) == 0, "%s %s", builds[i][0],
               builds[i][1]);
        if (!builds[i][2])
            continue;
        need_program(builds[i][2]);
        shell(format("%s namesakes.dwo known.dwo -o built.dwp; rm *.dwo", builds[i][2]));
        expect(strcmp(list_frames("built", WITH_LINES), whole) == 0, "%s of %s", builds[i][2],
               builds[i][1]);
    }
    shell("rm built.dwp");
}

TEST(split_dwarf_is_found_beside_a_moved_binary_unless_it_is_from_another_build)
{
    shell("mkdir objects moved; cd objects; gcc -O2 -g -gsplit-dwarf -D_GNU_SOURCE -c " PROGRAMS
          "known.c; "
          "gcc -pthread known.o -o ../moved/built; mv known.dwo ../moved");
    expect_text(list_frames("moved/built", 0), "\ninner_inlined|");
    shell("cd moved; gcc -O1 -g -gsplit-dwarf -D_GNU_SOURCE -c " PROGRAMS "known.c");
    const char *frames = list_frames("moved/built", 0);
    expect_no_text(frames, "inner_inlined");
    expect_text(frames, "known.dwo: it is from another build");
}

TEST(a_big_endian_binary_finds_its_debug_file)
{
    need_program("clang");
    need_program("ld.lld");
    need_program("llvm-objcopy");
    const char *builds[] = {"mips64-linux-gnuabi64 -Wl,--build-id=sha1",
                            "powerpc-linux-gnu -Wl,--build-id=none"};
    for (size_t i = 0; i < COUNT(builds); i++) {
        shell(format(
            "clang --target=%s -g -O1 -nostdlib -static -fuse-ld=lld -Wl,-e,first_user " PROGRAMS
            "namesakes.c -o whole; "
            "llvm-objcopy --only-keep-debug --compress-debug-sections whole big.debug; "
            "llvm-objcopy --strip-all --add-gnu-debuglink=big.debug whole big",
            builds[i]));
        const char *frames = list_frames("big", WITH_LINES);
        expect_text(frames, "\nfirst_user|||namesakes.c:");
        assert_string_equal(frames, list_frames("whole", WITH_LINES));
    }
}

TEST(a_binary_without_a_build_id_is_found_by_its_name_in_symfs)
{
    need_sampling();
    shell("mkdir flat");
    build("-static", "-Wl,--build-id=none");
    record("--keep-stacks", "./built", "inlined", "0.1");
    shell("mv built flat");
    expect_all(folded_with("--symfs=flat"), IN_SPIN,
               ";main;inlined;outer_inlined;inner_inlined;middle;spin");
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

/* A listening socket on loopback. The kernel completes connections to it, and nothing answers. */
static int listen_silently(int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    bool found = fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 &&
                 listen(fd, 64) == 0 && getsockname(fd, (struct sockaddr *)&address, &size) == 0;
    *port = found ? ntohs(address.sin_port) : 0;
    return fd;
}

#define need_debuginfod()                                                      \
    skip_unless(strstr(run("/sbin/ldconfig", "-p").out, "libdebuginfod.so.1"), \
                "libdebuginfod is not installed")

static void count_progress(const char *message, void *context)
{
    *(int *)context += strstr(message, "waiting for debuginfod about first") != NULL;
}

TEST(a_server_that_hangs_is_given_up_once)
{
    need_debuginfod();
    int port;
    int server = listen_silently(&port);
    skip_unless(port, "there is no loopback network");
    setenv("no_proxy", "*", 1);
    setenv("DEBUGINFOD_CACHE_PATH", "hung-cache", 1);
    setenv("DEBUGINFOD_TIMEOUT", "1", 1);
    setenv("DEBUGINFOD_URLS", format("http://127.0.0.1:%d", port), 1);
    shell("mkdir -p hung-cache/6c617374; cp known hung-cache/6c617374/debuginfo");

    int reports = 0;
    struct pfl_debuginfod servers = {.progress = count_progress, .context = &reports};
    struct pfl_notices notices = {0};
    char *paths[3];
    const char *const binaries[] = {"/first", "/second", "/last"}; /* their names are their ids */
    for (size_t i = 0; i < COUNT(binaries); i++)
        paths[i] = pfl_debuginfod_fetch(
            &servers,
            &(struct pfl_debuginfod_request){
                {binaries[i] + 1, strlen(binaries[i] + 1)}, false, binaries[i], &notices});
    unsetenv("DEBUGINFOD_URLS");
    unsetenv("DEBUGINFOD_TIMEOUT");

    int connections = 0;
    fcntl(server, F_SETFL, O_NONBLOCK);
    for (int fd; (fd = accept(server, NULL, NULL)) >= 0; close(fd)) {
        char request[256] = "";
        connections += recv(fd, request, sizeof request - 1, MSG_DONTWAIT) > 0;
        expect(!*request || strstr(request, "/6669727374/"), "asked again: %s", request);
    }
    close(server);
    assert_true(connections > 0 && reports > 0);
    expect_text(pfl_notices_get(&notices, 0), "gave up on a server in DEBUGINFOD_URLS");
    assert_null(pfl_notices_get(&notices, 1));
    assert_string_equal(paths[2], "hung-cache/6c617374/debuginfo");
    expect(access("hung-cache/6669727374/debuginfo", F_OK) < 0, "the hang is cached as a miss");
    for (size_t i = 0; i < COUNT(paths); i++)
        free(paths[i]);
    pfl_notices_free(&notices);
}

/* The protocol is plain files over HTTP, and unlike debuginfod this server keeps to loopback. */
TEST(a_debuginfod_server_is_asked_only_if_the_variable_is_set)
{
    need_sampling();
    need_debuginfod();
    int port;
    close(listen_silently(&port));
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
    stop(server);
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
          CASE(split_dwarf_gives_the_frames_of_whole_dwarf_from_files_and_from_a_package),
          CASE(split_dwarf_is_found_beside_a_moved_binary_unless_it_is_from_another_build),
          CASE(a_big_endian_binary_finds_its_debug_file),
          CASE(a_binary_without_a_build_id_is_found_by_its_name_in_symfs),
          CASE(a_server_that_hangs_is_given_up_once),
          CASE(what_dwz_moved_to_a_shared_file_is_found),
          CASE(a_debuginfod_server_is_asked_only_if_the_variable_is_set))
