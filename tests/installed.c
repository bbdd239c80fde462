/* perflet as its users get it, from a copy of the sources that is outside the checkout. */
#include "recording.h"

#define PREFIX "$PWD/stage/opt/perflet"
#define WITH_PKG_CONFIG "export PKG_CONFIG_PATH=" PREFIX "/lib/pkgconfig; "

static void install(void)
{
    if (access("stage", F_OK) == 0)
        return;
    unsetenv("MAKEFLAGS");
    shell("mkdir source; cd source; for part in CMakeLists.txt Makefile README.md LICENSE abi cli "
          "cmake docs examples "
          "include packaging preload small src; do cp -R '" SOURCE_DIRECTORY "'/$part .; done; "
          "tar -C '" SOURCE_DIRECTORY "' --exclude=node_modules -c viewer | tar -x; "
          "cp -R '" SOURCE_DIRECTORY "/tests/user' ..");
    shell("make -C source install BUILD=../build DESTDIR=$PWD/stage PREFIX=/opt/perflet "
          "CMAKE_FLAGS='-DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_LIBDIR=lib'");
}

/* The library's own code may fault in as well. */
static void expect_counts(const char *line)
{
    assert_in_range(strtol(shell(line), NULL, 10), 100, 110);
}

static void expect_profiles(const char *line)
{
    expect_all(shell(format("%s ./known inlined 0.1", line)), IN_SPIN,
               FROM_MAIN ";inlined;outer_inlined;inner_inlined;middle;spin");
}

#define PROFILE_WITH(program) \
    "sh -c '" program " record -q \"$@\" && " program " report --format folded' -"

TEST(the_installed_program_records_and_reports)
{
    need_sampling();
    install();
    expect_profiles(PROFILE_WITH(PREFIX "/bin/perflet"));
}

TEST(the_shared_libraries_export_what_the_headers_declare)
{
    install();
    const char *exported =
        shell("nm -D --defined-only " PREFIX "/lib/*.so | awk '$2 ~ /[^A]/ {print $3}' | "
              "sed -E 's/@@PERFLET_0\\.[0-9]+$/@@PERFLET/' | sort");
    assert_string_equal(
        exported,
        shell("cat " PREFIX
              "/include/perflet/*.h | tr '\\n;' ' \\n' | grep 'PERFLET_API.*perflet_[a-z_]*(' | "
              "sed -E 's/.*PERFLET_API[^(]*(perflet_[a-z_]+)\\(.*/\\1@@PERFLET/' | sort"));
    const char *dynamic = shell("readelf -d " PREFIX "/lib/libperflet.so");
    expect_text(dynamic, "soname: [libperflet.so.0]");
    expect_text(dynamic, "[libc.so.6]");
    assert_int_equal(count_text(dynamic, "NEEDED"), 1);
    expect_text(shell("readelf -d " PREFIX "/lib/libperflet-profile.so"),
                "soname: [libperflet-profile.so.0]");
}

TEST(shared_libraries_of_two_releases_do_not_record)
{
    install();
    expect_text(shell(WITH_PKG_CONFIG
                      "echo 'const char *perflet_version(void) { return \"9.9.9\"; }' >later.c;"
                      "cc -o mixed user/profiles.c later.c $(pkg-config --cflags --libs "
                      "perflet-profile); ! LD_LIBRARY_PATH=" PREFIX "/lib ./mixed true 2>&1"),
                format("needs libperflet %s, not 9.9.9", perflet_version()));
}

TEST(the_program_in_the_readme_runs)
{
    need_sampling();
    need_program("pkg-config");
    install();
    expect_text(shell(WITH_PKG_CONFIG
                      "export LD_LIBRARY_PATH=" PREFIX "/lib;"
                      "sed -n '/^```c$/,/^```$/{/```/!p}' " SOURCE_DIRECTORY "/README.md >app.c;"
                      "cc app.c $(pkg-config --cflags --libs perflet-profile); ./a.out"),
                " main");
}

TEST(c_and_cpp_build_through_pkg_config)
{
    need_sampling();
    need_program("pkg-config");
    install();
    const char *compilers[] = {"gcc", "g++"};
    for (size_t i = 0; i < COUNT(compilers); i++) {
        const char *build = format(WITH_PKG_CONFIG "export LD_LIBRARY_PATH=" PREFIX
                                                   "/lib; %s -Wall -Werror -o user/program",
                                   compilers[i]);
        expect_counts(
            format("%s user/counts.c $(pkg-config --cflags --libs perflet); user/program", build));
        expect_profiles(
            format("%s user/profiles.c $(pkg-config --cflags --libs perflet-profile); user/program",
                   build));
    }
    expect_profiles(WITH_PKG_CONFIG "gcc -o user/program user/profiles.c $(pkg-config --static "
                                    "--cflags --libs perflet-profile | "
                                    "sed -E 's/-l(perflet[a-z-]*)/-l:lib\\1.a/g'); user/program");
}

TEST(c_and_cpp_build_through_find_package)
{
    need_sampling();
    install();
    shell("cmake -S user -B found -DCMAKE_PREFIX_PATH=" PREFIX "; cmake --build found -j 2");
    for (int i = 0; i < 4; i++) {
        const char *language = i % 2 ? "cpp" : "c";
        const char *form = i / 2 ? "-static" : "";
        expect_counts(format("found/%s-perflet%s", language, form));
        expect_profiles(format("found/%s-profile%s", language, form));
    }
}

TEST(c_and_cpp_build_through_fetch_content)
{
    need_sampling();
    need_program("git");
    install();
    shell("cd source; git init -q -b main; git add .; git -c user.name=test -c user.email= commit "
          "-qm Sources");
    shell("cmake -S user -B fetched -DPERFLET_URL=file://$PWD/source; cmake --build fetched -j 2");
    expect_counts("fetched/c-perflet");
    expect_counts("fetched/cpp-perflet");
}

TEST(libperflet_builds_with_musl_alone)
{
    need_sampling();
    need_program("musl-gcc");
    install();
    shell("make -C source install BUILD=../musl PREFIX=$PWD/with-musl "
          "CMAKE_FLAGS='-DCMAKE_C_COMPILER=musl-gcc "
          "-DPERFLET_PROFILE=OFF -DPERFLET_WERROR=ON -DCMAKE_BUILD_TYPE=None "
          "-DCMAKE_INSTALL_LIBDIR=lib'");
    expect_counts("musl-gcc -static -Iwith-musl/include -Imusl/kernel-headers user/counts.c "
                  "-Lwith-musl/lib -lperflet -o user/program; user/program");
}

TEST(each_command_and_function_has_a_man_page)
{
    need_program("man");
    install();
    const char *man = "export MANWIDTH=200 MANPATH=" PREFIX "/share/man LC_ALL=C; ";
    struct process process = run("sh", "-ec",
                                 format("%s for page in $MANPATH/man1/* $(grep -l ^.TH "
                                        "$MANPATH/man3/*); do man --warnings -l $page; done",
                                        man));
    assert_string_equal(process.err, "");
    expect_text(process.out, "perflet-symbolize - name the addresses of a binary");
    expect_text(process.out, "--call-graph MODE\n");
    expect_text(shell(format("%s man perflet_counters_read", man)),
                "int perflet_counters_read(struct perflet_counters *counters,");
    assert_string_equal(
        shell("nm -D --defined-only " PREFIX "/lib/*.so | sed -n 's/.* T \\(.*\\)@@.*/\\1/p' | "
              "while read name; do test -f " PREFIX "/share/man/man3/$name.3 || echo $name; done"),
        "");
}

static const char *in_bash(const char *words)
{
    return output_of(
        "bash", "-c",
        format(". " PREFIX "/share/bash-completion/completions/perflet; COMP_WORDS=(./perflet %s); "
               "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _perflet; echo -n \"${COMPREPLY[*]}\"",
               words));
}

TEST(bash_and_zsh_complete_commands_options_and_values)
{
    install();
    assert_string_equal(in_bash("re"), "record report");
    assert_string_equal(in_bash("record --of"), "--off-cpu");
    assert_string_equal(in_bash("report --format = f"), "folded firefox");
    assert_string_equal(in_bash("record -- ls --of"), "");

    need_program("zsh");
    const char *typing =
        "zmodload zsh/zpty; zpty shell zsh -fi; "
        "zpty -w shell \"fpath=(" PREFIX "/share/zsh/site-functions \\$fpath); autoload compinit; "
        "compinit -uD; perflet() { ./perflet \\$@ }\"; "
        "zpty -w shell $'perflet rep\\t--form\\tspe\\t\\C-aprint -r TYPED'; zpty -w shell exit; "
        "zpty -r shell";
    expect_text(output_of("timeout", "60", "env", "TERM=xterm", "zsh", "-fc", typing),
                "TYPEDperflet report --format speedscope");
}

TEST(the_debian_package_records_and_reports)
{
    need_sampling();
    need_program("dpkg-shlibdeps");
    install();
    shell("make -C source package BUILD=../build");
    const char *description =
        shell("dpkg-deb -x build/perflet_*.deb unpacked; dpkg-deb -f build/perflet_*.deb");
    expect_text(description, "libdw1");
    expect_profiles(PROFILE_WITH("unpacked/usr/bin/perflet"));
    shell("test -f unpacked/usr/share/man/man1/perflet.1 -a -f "
          "unpacked/usr/include/perflet/perflet.h");
}

RUN_TESTS(CASE(the_installed_program_records_and_reports),
          CASE(the_shared_libraries_export_what_the_headers_declare),
          CASE(shared_libraries_of_two_releases_do_not_record),
          CASE(the_program_in_the_readme_runs), CASE(c_and_cpp_build_through_pkg_config),
          CASE(c_and_cpp_build_through_find_package), CASE(c_and_cpp_build_through_fetch_content),
          CASE(libperflet_builds_with_musl_alone), CASE(each_command_and_function_has_a_man_page),
          CASE(bash_and_zsh_complete_commands_options_and_values),
          CASE(the_debian_package_records_and_reports))
