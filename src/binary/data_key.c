#include "binary/data_key.h"

bool pfl_data_key_address(const struct pfl_image *image, uint64_t key, uint64_t *address)
{
    /* The key does not tell which mapping of code it counts from, so all must agree. */
    const struct pfl_segment *code = NULL;
    pfl_vector_each (segment, &image->segments) {
        if (segment->executable && code &&
            segment->address - segment->offset != code->address - code->offset)
            return false;
        code = segment->executable ? segment : code;
    }
    if (!code)
        return false;

    *address = key - PFL_DATA_KEY + code->address - code->offset;
    pfl_vector_each (section, &image->sections) {
        const Elf64_Shdr *header = &section->header;
        if ((header->sh_flags & (SHF_ALLOC | SHF_EXECINSTR | SHF_TLS)) == SHF_ALLOC &&
            *address - header->sh_addr < header->sh_size)
            return true;
    }
    return false;
}
