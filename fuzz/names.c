/* An ELF file: symbols, PLT stubs, compressed sections, and DWARF. It is its own .dwp too. */
#include "binary.h"

#include "binary/sections.h"
#include "names/cache.h"
#include "symbol/lines.h"

static void resolve(const struct fuzzed_binary *fuzzed)
{
    struct pfl_name_cache names = {0};
    fuzzed->binary->debug_files.package = pfl_image_share(fuzzed->binary->image);
    for (size_t i = 0; i < fuzzed->count; i++) {
        const struct perflet_frame *frame =
            pfl_name_cache_look_up(&names, fuzzed->binary, fuzzed->offsets[i]);
        require(frame);
        for (; frame; frame = frame->inlined_into) {
            require(frame->function);
            touch_text(frame->file);
            touch_text(frame->signature);
            touch_text(frame->declaration);
        }
    }
    pfl_name_cache_free(&names);
}

/* Here it need not pass libdw first, and its end is guarded. */
static void read_lines(const struct pfl_image *image)
{
    struct pfl_cursor section = pfl_section_named(image, ".debug_line");
    size_t size = pfl_cursor_left(&section);
    void *copy = size ? malloc(size) : NULL;
    if (!copy)
        return;
    struct pfl_line_sections sections = {pfl_cursor_over(memcpy(copy, section.at, size), size),
                                         pfl_section_named(image, ".debug_line_str"),
                                         pfl_section_named(image, ".debug_str"), false};
    struct pfl_lines lines = {0};
    require(pfl_lines_read(&lines, &sections, 0) == 0);
    pfl_vector_each (row, &lines.rows) {
        const struct pfl_line_row *found = pfl_lines_find(&lines, row->address);
        require(!found || found->address <= row->address);
    }
    pfl_lines_free(&lines);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct fuzzed_binary fuzzed;
    if (open_binary(&fuzzed, bytes, size)) {
        resolve(&fuzzed);
        read_lines(fuzzed.binary->image);
    }
    pfl_binaries_free(&fuzzed.binaries);
    return 0;
}
