#include "frame_listing.h"

#include "base/text.h"
#include "symbol/elf_names.h"

static void add_line(struct pfl_pool *lines, const struct perflet_frame *frame)
{
    char line[4096];
    char place[PATH_MAX] = "";
    if (frame->file)
        snprintf(place, sizeof place, "%s:%u", pfl_text_base_name(frame->file), frame->line);
    snprintf(line, sizeof line, "%s|%s|%s|%.256s|%s", frame->function, frame->signature ?: "",
             pfl_text_base_name(frame->declaration ?: ""), place,
             frame->flags & PERFLET_FRAME_FOLDED ? "folded" : "");
    assert_non_null(pfl_pool_string(lines, line));
}

static void add_frames(struct pfl_pool *lines, struct pfl_elf_names *names, const Elf64_Shdr *text)
{
    pfl_frame_list frames = {0};
    for (uint64_t at = text->sh_addr; at < text->sh_addr + text->sh_size; at++) {
        frames.count = 0;
        assert_int_equal(pfl_elf_names_find(names, at, &frames), 0);
        pfl_vector_each (frame, &frames)
            if (frame->function)
                add_line(lines, frame);
    }
    pfl_vector_free(&frames);
}

const char *list_frames(const char *path, unsigned flags)
{
    char absolute[PATH_MAX];
    struct pfl_image *image;
    Elf64_Shdr text;
    expect(realpath(path, absolute) && pfl_image_open(absolute, &image) == 0 &&
               pfl_image_section(image, ".text", &text),
           "%s has no code", path);
    struct pfl_pool strings = {0};
    struct pfl_pool lines = {0};
    struct pfl_notices notices = {0};
    struct pfl_elf_names *names;
    struct pfl_elf_names_options options = {
        .image = image,
        .search = {.path = absolute},
        .pool = &strings,
        .notices = &notices,
        .skips_lines = !(flags & WITH_LINES),
        .skips_inlined = flags & ONLY_SYMBOLS,
    };
    assert_int_equal(pfl_elf_names_open(&options, &names), 0);
    add_frames(&lines, names, &text);
    pfl_elf_names_close(names);
    pfl_image_close(image);

    char *listing;
    size_t size;
    FILE *out = open_memstream(&listing, &size);
    pfl_vector_each (line, &lines.entries)
        fprintf(out, "\n%s", (char *)line->bytes);
    for (size_t i = 0; pfl_notices_get(&notices, i); i++)
        fprintf(out, "\n%s", pfl_notices_get(&notices, i));
    fclose(out);
    const char *kept = format("%s\n", listing);
    free(listing);
    pfl_notices_free(&notices);
    pfl_pool_free(&lines);
    pfl_pool_free(&strings);
    return kept;
}
