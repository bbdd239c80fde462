/* Binaries and debug files inside something else: a process's own root or mounts, or an archive. */
#include "recording.h"

#include "binary/binary.h"
#include "tracker/procfs.h"

#define WITH_INLINES ";main;inlined;outer_inlined;inner_inlined;middle;spin"

#define need_namespaces() \
    skip_unless(run("unshare", "-rm", "true").status == 0, "mount namespaces are not permitted")

/* Leaves a stripped stage/bin/app, whose debug file is in stage/usr/lib/debug by its build id. */
static void stage_program(const char *flags, const char *afterwards)
{
    shell(format(
        "rm -rf stage; mkdir -p stage/bin inside; "
        "gcc -O2 -g -pthread -D_GNU_SOURCE -Wl,--build-id %s " PROGRAMS "known.c -o app; %s; "
        "id=$(readelf -n app | sed -n 's/.*Build ID: //p'); rest=${id#??}; "
        "folder=stage/usr/lib/debug/.build-id/${id%%$rest}; mkdir -p $folder; "
        "objcopy --only-keep-debug app $folder/$rest.debug; strip app -o stage/bin/app; rm app",
        flags, afterwards));
}

/* The command must run `app inlined SECONDS`. It is started by the recorder, and then attached to.
 */
static void expect_names_from_inside(const char *command)
{
    record("sh", "-c", format("%s 0.5", command));
    expect_all(folded(), "^app.*" IN_SPIN, WITH_INLINES);

    struct process program = start(NULL, "sh", "-c", format("exec %s 60", command));
    wait_until(strstr(read_file(format("/proc/%d/comm", program.pid), NULL), "app"));
    record_and_stop(NULL, program, "0.1", "--");
    expect_all(folded(), IN_SPIN, WITH_INLINES);
}

TEST(debug_files_are_found_in_a_mount_namespace)
{
    need_sampling();
    need_namespaces();
    stage_program("", "objcopy --only-keep-debug app stage/bin/app.debug; objcopy "
                      "--add-gnu-debuglink=stage/bin/app.debug app");
    expect_names_from_inside(
        "unshare -rm sh -c 'mount --bind stage inside; exec inside/bin/app inlined $0'");
}

TEST(debug_files_are_found_after_chroot)
{
    need_sampling();
    need_namespaces();
    stage_program("-static", ":");
    expect_names_from_inside("unshare -r --root=stage /bin/app inlined");
}

TEST(a_package_of_split_dwarf_is_found_inside_too)
{
    need_sampling();
    need_namespaces();
    need_program("dwp");
    stage_program("-static -gdwarf-4 -gsplit-dwarf", "dwp *.dwo -o stage/bin/app.dwp; rm *.dwo");
    expect_names_from_inside("unshare -rm --root=stage /bin/app inlined");
}

/* The library is the second member of an archive. Its code starts some pages after its header. */
static const char *make_archive(const char *flags)
{
    expect(compile("gcc", "archived.c", "-o", "host") &&
               compile("gcc", "archived.c", "-DLIBRARY", "-shared", "-fPIC", "-nostdlib",
                       "-Wl,-z,separate-code", flags, "-o", "libinner.so"),
           "gcc failed");
    const char *script =
        "import zipfile\n"
        "with zipfile.ZipFile('app.zip', 'w') as archive:\n"
        "    archive.write('host')\n"
        "    member = zipfile.ZipInfo('lib/libinner.so')\n"
        "    padding = -(archive.fp.tell() + 30 + len(member.filename) + 4) % 65536\n"
        "    member.extra = b'\\x35\\xd9' + padding.to_bytes(2, 'little') + bytes(padding)\n"
        "    archive.writestr(member, open('libinner.so', 'rb').read())\n";
    output_of("/usr/bin/python3", "-c", script);
    unsigned long entry =
        strtoul(output_of("sh", "-c", "nm libinner.so | grep library_entry"), NULL, 16);
    unsigned long page = entry & ~((unsigned long)getpagesize() - 1);
    return format("%lu 4096 %lu", 65536 + page, entry - page);
}

#define IN_LIBRARY ";(library_leaf|(libinner.so|app.zip|bundle)\\+0x[0-9a-f]+)(;|$)"
#define FROM_HOST ";main;library_entry;library_leaf"

TEST(a_library_in_a_zip_archive_is_named_and_unwound)
{
    need_sampling();
    const char *const ids[] = {"-Wl,--build-id", "-Wl,--build-id=none"};
    for (size_t i = 0; i < COUNT(ids); i++) {
        const char *place = make_archive(ids[i]);
        record("--keep-stacks", "sh", "-c", format("exec ./host app.zip %s", place));
        expect_all(folded(), IN_LIBRARY, FROM_HOST);
        record("sh", "-c", format("exec ./host app.zip %s", place));
        unlink("app.zip");
        expect_all(folded(), IN_LIBRARY, FROM_HOST);
        expect_text(output_of("./perflet", "report"), " libinner.so ");
    }
}

TEST(a_library_after_the_end_of_a_program_is_named)
{
    need_sampling();
    const char *place = make_archive("-Wl,--build-id");
    shell("cp host bundle; truncate -s 65536 bundle; cat libinner.so >>bundle");
    record("sh", "-c", format("exec ./host bundle %s", place));
    expect_all(folded(), IN_LIBRARY, FROM_HOST);
}

TEST(a_library_in_a_zip_archive_is_found_for_a_recording_by_perf)
{
    need_sampling();
    need_program("perf");
    shell(format(
        "perf record -q -N -o perf.data -e cpu-clock:u -F 499 --call-graph dwarf ./host app.zip %s",
        make_archive("-Wl,--build-id")));
    expect_all(folded(), IN_LIBRARY, FROM_HOST);
}

static int keep_own_mapping(void *context, const struct perflet_record *record)
{
    if (strstr(record->mmap.filename, "/layered")) {
        *(struct perflet_mmap *)context = record->mmap;
        ((struct perflet_mmap *)context)->filename = format("%s", record->mmap.filename);
    }
    return 0;
}

/* Whether the binary gets the file, and not a copy from memory, if its mapping has another inode.
 */
static bool is_opened_despite_its_inode(const char *flags, const char *afterwards)
{
    shell(format("rm -f layered; gcc -O2 -pthread -D_GNU_SOURCE %s " PROGRAMS "known.c -o layered",
                 flags));
    struct process program = start(NULL, "./layered", "middle", "60");
    struct perflet_mmap mapping = {0};
    while (!mapping.filename)
        pfl_procfs_mappings(program.pid, keep_own_mapping, &mapping);
    shell(afterwards);
    mapping.ino += 1000000;
    struct pfl_binaries binaries = {0};
    const struct pfl_binary *binary = pfl_binaries_capture(&binaries, &mapping, 0);
    bool has_symbols = binary->image && pfl_image_find_section(binary->image, ".symtab");
    bool is_other = binary->image && pfl_image_find_section(binary->image, ".debug_info");
    pfl_binaries_free(&binaries);
    stop(program);
    return has_symbols && !is_other;
}

/* This is what overlayfs does before Linux 6.12, to a binary that was copied up. */
TEST(a_file_with_another_inode_is_taken_only_if_it_has_the_mapped_code)
{
    assert_true(is_opened_despite_its_inode("-Wl,--build-id", ":"));
    assert_true(is_opened_despite_its_inode("-Wl,--build-id=none", ":"));
    const char *replace =
        "rm layered; gcc -O2 -g -fno-inline -pthread -D_GNU_SOURCE -Wl,--build-id=none " PROGRAMS
        "known.c -o layered";
    assert_true(
        is_opened_despite_its_inode("-Wl,--build-id=none", replace)); /* through /proc/PID/exe */
}

/* Of a mapping that has only an inode, as where whole CPUs are sampled. */
static uint8_t captured_build_id(struct pfl_binaries *binaries, const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    struct perflet_mmap mapping = {.len = 1, .ino = status.st_ino, .filename = path};
    assert_non_null(pfl_binaries_capture(binaries, &mapping, 0)->image);
    assert_int_equal(mapping.build_id.size, 4);
    return *(const uint8_t *)mapping.build_id.data;
}

TEST(a_file_that_is_written_again_gets_its_new_build_id)
{
    shell("for id in 1 2; do echo 'int main(void) { return 0; }' | "
          "gcc -xc - -Wl,--build-id=0x0${id}000000 -o with-$id; done; cp with-1 written");
    char path[PATH_MAX];
    assert_non_null(realpath("written", path));
    struct pfl_binaries binaries = {0};
    assert_int_equal(captured_build_id(&binaries, path), 1);
    assert_int_equal(captured_build_id(&binaries, path), 1);
    shell("sleep 0.02; cat with-2 >written"); /* file times go by the kernel's tick */
    assert_int_equal(captured_build_id(&binaries, path), 2);
    pfl_binaries_free(&binaries);
}

RUN_TESTS(CASE(a_file_that_is_written_again_gets_its_new_build_id),
          CASE(debug_files_are_found_in_a_mount_namespace),
          CASE(debug_files_are_found_after_chroot),
          CASE(a_package_of_split_dwarf_is_found_inside_too),
          CASE(a_library_in_a_zip_archive_is_named_and_unwound),
          CASE(a_library_after_the_end_of_a_program_is_named),
          CASE(a_library_in_a_zip_archive_is_found_for_a_recording_by_perf),
          CASE(a_file_with_another_inode_is_taken_only_if_it_has_the_mapped_code))
