/* An ELF file, through the two readers that stand in for libelf: the small recorder's and uprobes'.
 */
#include "fuzz.h"

#include "binary/image.h"
#include "event/elf_symbol.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = as_file(bytes, size);
    uint64_t offset;
    pfl_elf_symbol_offset(path, "outer", &offset, NULL);

    struct pfl_image *image;
    if (pfl_image_open(path, &image) < 0)
        return 0;
    touch(image->build_id.data, image->build_id.size);
    pfl_vector_each (segment, &image->segments)
        touch(image->bytes + segment->offset, PFL_MIN(segment->size, 1));
    GElf_Shdr header;
    pfl_image_section(image, ".eh_frame", &header);
    pfl_image_close(image);
    return 0;
}
