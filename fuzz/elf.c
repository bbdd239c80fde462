/* An ELF file, through our two readers of its headers: that of images and that of uprobes. */
#include "fuzz.h"

#include "binary/embedded.h"
#include "event/elf_symbol.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = as_file(bytes, size);
    uint64_t offset;
    pfl_elf_symbol_offset(path, "outer", &offset, NULL);

    struct perflet_mmap last_page = {.pgoff = size & ~(size_t)4095, .len = 4096};
    pfl_embedded_find(path, 4096, &last_page, &(struct pfl_inner_file){0});

    struct pfl_image *image;
    if (pfl_image_open(path, &image) < 0)
        return 0;
    touch(image->build_id.data, image->build_id.size);
    pfl_vector_each (segment, &image->segments)
        touch(image->bytes + segment->offset, PFL_MIN(segment->size, 1));
    for (size_t i = 0; i < image->sections.count; i++) {
        struct pfl_cursor section = pfl_image_section_bytes(image, i);
        touch(section.at, PFL_MIN(pfl_cursor_left(&section), 1));
        touch_text(image->sections.items[i].name);
    }
    pfl_image_close(image);
    return 0;
}
