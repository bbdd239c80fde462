#include "symbol/plt.h"

static const char *target_of(const struct pfl_image *image, const struct pfl_symbols *symbols,
                             const GElf_Shdr *table, const GElf_Rela *relocation)
{
    /* Without a symbol, the addend is the resolver of an indirect function of that name. */
    int index = (int)GELF_R_SYM(relocation->r_info);
    struct pfl_cursor slot = pfl_image_bytes(image, relocation->r_offset);
    uint64_t addend =
        table->sh_type == SHT_RELA ? (uint64_t)relocation->r_addend : pfl_cursor_u32(&slot);
    if (!index)
        return pfl_symbols_find(symbols, NULL, addend);

    Elf_Scn *section = elf_getscn(image->elf, table->sh_link);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(section, &header) || !gelf_getsym(elf_getdata(section, NULL), index, &symbol))
        return NULL;
    return elf_strptr(image->elf, header.sh_link, symbol.st_name);
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

static const char *search_tables(const struct pfl_image *image, const struct pfl_symbols *symbols,
                                 uint64_t slot, bool those_of_the_plt)
{
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *at = NULL; (at = pfl_image_next_section(image, at, &header, &name));) {
        if ((header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
            (strstr(name, "plt") != NULL) != those_of_the_plt)
            continue;
        Elf_Data *data = elf_getdata(at, NULL);
        GElf_Rela relocation;
        for (int i = 0; data && read_relocation(data, i, &relocation); i++)
            if (relocation.r_offset == slot)
                return target_of(image, symbols, &header, &relocation);
    }
    return NULL;
}

const char *pfl_plt_target(const struct pfl_image *image, const struct pfl_symbols *symbols,
                           uint64_t address)
{
    GElf_Shdr section;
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
