#include "symbol/plt.h"

static const char *target_of(const struct pfl_image *image, const struct pfl_symbols *symbols,
                             const Elf64_Shdr *table, const Elf64_Rela *relocation)
{
    /* Without a symbol, the addend is the resolver of an indirect function of that name. */
    uint64_t index = ELF64_R_SYM(relocation->r_info);
    struct pfl_cursor slot = pfl_image_bytes(image, relocation->r_offset);
    uint64_t addend =
        table->sh_type == SHT_RELA ? (uint64_t)relocation->r_addend : pfl_cursor_u32(&slot);
    if (!index)
        return pfl_symbols_find(symbols, NULL, addend);

    size_t entry_size = image->form.is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    struct pfl_cursor entry =
        pfl_cursor_from(pfl_image_section_bytes(image, table->sh_link), index * entry_size);
    Elf64_Sym symbol;
    if (!pfl_elf_symbol(&entry, image->form, &symbol))
        return NULL;
    size_t strings = image->sections.items[table->sh_link].header.sh_link;
    struct pfl_cursor in = pfl_cursor_from(pfl_image_section_bytes(image, strings), symbol.st_name);
    const char *name = pfl_cursor_string(&in);
    return in.failed ? NULL : name;
}

static const char *search_tables(const struct pfl_image *image, const struct pfl_symbols *symbols,
                                 uint64_t slot, bool those_of_the_plt)
{
    for (size_t i = 0; i < image->sections.count; i++) {
        const struct pfl_section *section = &image->sections.items[i];
        uint32_t type = section->header.sh_type;
        if ((type != SHT_RELA && type != SHT_REL) ||
            (strstr(section->name, "plt") != NULL) != those_of_the_plt)
            continue;
        struct pfl_cursor in = pfl_image_section_bytes(image, i);
        for (Elf64_Rela entry; pfl_elf_relocation(&in, image->form, type == SHT_RELA, &entry);)
            if (entry.r_offset == slot)
                return target_of(image, symbols, &section->header, &entry);
    }
    return NULL;
}

const char *pfl_plt_target(const struct pfl_image *image, const struct pfl_symbols *symbols,
                           uint64_t address)
{
    Elf64_Shdr section;
    if (!image->arch || !image->arch->plt_slot || !pfl_image_in_plt(image, address, &section))
        return NULL;
    if (!pfl_image_section(image, ".got.plt", &section))
        pfl_image_section(image, ".got", &section);
    uint64_t slot = image->arch->plt_slot(pfl_image_code(image, address), section.sh_addr);
    if (!slot)
        return NULL;

    /* The other tables can be huge, so they are searched last. */
    const char *target = search_tables(image, symbols, slot, true);
    return target ? target : search_tables(image, symbols, slot, false);
}
