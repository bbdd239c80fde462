/* The small recorder reads only what a binary holds plainly, and asks no server. */
#include "binary/debuginfod.h"
#include "binary/sections.h"

struct pfl_cursor pfl_section_named(const struct pfl_image *image, const char *name)
{
    GElf_Shdr header;
    if (!pfl_image_section(image, name, &header) || (header.sh_flags & SHF_COMPRESSED))
        return pfl_cursor_over(NULL, 0);
    struct pfl_cursor rest =
        pfl_cursor_from(pfl_cursor_over(image->bytes, image->size), header.sh_offset);
    return pfl_cursor_split(&rest, header.sh_size);
}

char *pfl_debuginfod_fetch(struct perflet_bytes build_id, bool wants_executable,
                           struct pfl_notices *notices)
{
    (void)build_id;
    (void)wants_executable;
    (void)notices;
    return NULL;
}
