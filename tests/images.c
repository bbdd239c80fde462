/* Our own reader of ELF files, against readelf, and images that are shared or inside other files.
 */
#include "recording.h"

#include "binary/sections.h"

#include <inttypes.h>

static struct pfl_image *open_image(const char *path, uint64_t offset)
{
    struct pfl_image *image;
    assert_int_equal(pfl_image_open_at(path, offset, &image), 0);
    return image;
}

static void expect_headers_of_readelf(const char *path)
{
    struct pfl_image *image = open_image(path, 0);
    const char *ours = "";
    for (size_t i = 1; i < image->sections.count; i++) {
        const struct pfl_section *section = &image->sections.items[i];
        ours = format("%s%s %0*" PRIx64 " %06" PRIx64 " %06" PRIx64 "\n", ours, section->name,
                      (int)image->word_size * 2, section->header.sh_addr, section->header.sh_offset,
                      section->header.sh_size);
    }
    pfl_vector_each (segment, &image->segments)
        ours = format("%s0x%06" PRIx64 " 0x%0*" PRIx64 "\n", ours, segment->offset,
                      (int)image->word_size * 2, segment->address);
    for (size_t i = 0; i < image->build_id.size; i++)
        ours = format("%s%02x", ours, ((const uint8_t *)image->build_id.data)[i]);
    pfl_image_close(image);
    const char *script =
        "readelf -SW $0 | sed -n 's/^ *\\[ *[1-9][0-9]*\\]//p' | awk '{print $1, $3, $4, $5}'; "
        "readelf -lW $0 | awk '$1 == \"LOAD\" {print $2, $3}'; "
        "readelf -n $0 | awk '/Build ID/ {printf \"%s\", $NF}'";
    assert_string_equal(ours, output_of("sh", "-c", script, path));
}

TEST(headers_of_each_word_size_and_byte_order_are_those_of_readelf)
{
    need_program("readelf");
    expect_headers_of_readelf("known");
    need_program("clang");
    need_program("ld.lld");
    const char *targets[] = {"i386-linux-gnu", "powerpc-linux-gnu", "aarch64_be-linux-gnu"};
    for (size_t i = 0; i < COUNT(targets); i++) {
        shell(format("clang --target=%s -g -nostdlib -static -fuse-ld=lld "
                     "-Wl,--build-id,-e,first_user " PROGRAMS "namesakes.c -o built",
                     targets[i]));
        expect_headers_of_readelf("built");
    }
}

TEST(a_file_inside_another_is_read_from_its_offset_to_its_own_end)
{
    size_t size;
    const char *bytes = read_file("known", &size);
    const unsigned offsets[] = {65536, 4100};
    for (size_t i = 0; i < COUNT(offsets); i++) {
        shell(format("head -c %u /dev/zero >archive; cat known known >>archive", offsets[i]));
        struct pfl_image *image = open_image("archive", offsets[i]);
        pfl_image_detach(image);
        shell(": >archive");
        assert_int_equal(image->size, size);
        assert_memory_equal(image->bytes, bytes, size);
        pfl_image_close(image);
    }
    struct pfl_image *none;
    assert_int_equal(pfl_image_open_at("known", 8, &none), -ENOEXEC);
    assert_int_equal(pfl_image_open_at("known", UINT64_MAX, &none), -ENOEXEC);
}

static void *read_and_close(void *image)
{
    pfl_image_release_pages(image);
    struct pfl_cursor strings = pfl_section_named(image, ".debug_str");
    bool is_whole = pfl_image_is_intact(image) &&
                    memmem(strings.at, pfl_cursor_left(&strings), "inner_inlined", 13);
    pfl_image_close(image);
    return (void *)(uintptr_t)is_whole;
}

TEST(a_shared_image_outlives_its_file_and_its_first_owner)
{
    shell("objcopy --compress-debug-sections known brief");
    size_t size;
    const char *bytes = read_file("brief", &size);
    struct pfl_image *images[3] = {open_image("brief", 0), open_image("brief", 0)};
    pfl_image_detach(images[1]);
    assert_int_equal(pfl_image_open_memory(bytes, size, &images[2]), 0);
    unlink("brief");

    for (size_t i = 0; i < COUNT(images); i++) {
        pthread_t threads[4];
        for (size_t t = 0; t < COUNT(threads); t++)
            assert_int_equal(
                pthread_create(&threads[t], NULL, read_and_close, pfl_image_share(images[i])), 0);
        pfl_image_close(images[i]);
        for (size_t t = 0; t < COUNT(threads); t++) {
            void *is_whole;
            pthread_join(threads[t], &is_whole);
            assert_non_null(is_whole);
        }
    }
}

RUN_TESTS(CASE(headers_of_each_word_size_and_byte_order_are_those_of_readelf),
          CASE(a_file_inside_another_is_read_from_its_offset_to_its_own_end),
          CASE(a_shared_image_outlives_its_file_and_its_first_owner))
