/* An ELF file: symbols, PLT stubs, compressed sections, and DWARF. It is its own .dwp too. */
#include "binary.h"

#include "binary/data_key.h"
#include "binary/sections.h"
#include "names/cache.h"
#include "query/source_counts.h"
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
    pfl_vector_each (segment, &fuzzed->binary->image->segments)
        require(pfl_name_cache_look_up(&names, fuzzed->binary, PFL_DATA_KEY + segment->address));
    pfl_name_cache_free(&names);
}

/* As for a compiler's profile. */
static void place(const struct fuzzed_binary *fuzzed)
{
    struct pfl_counted_pair pairs[MOST_OFFSETS];
    for (size_t i = 0; i < fuzzed->count; i++)
        pairs[i] = (struct pfl_counted_pair){fuzzed->offsets[i], fuzzed->offsets[i] + i % 2, 1};
    struct pfl_counted_pairs all = {.list = {pairs, fuzzed->count, MOST_OFFSETS}};
    struct pfl_source_counts counts = {0};
    struct pfl_notices notices = {0};
    require(pfl_source_counts_add(&counts, &(struct pfl_binary_counts){fuzzed->binary, all, all},
                                  true, &notices) == 0);
    pfl_source_counts_free(&counts);
    pfl_notices_free(&notices);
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
        place(&fuzzed);
        read_lines(fuzzed.binary->image);
    }
    pfl_binaries_free(&fuzzed.binaries);
    return 0;
}
