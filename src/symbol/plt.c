#include "symbol/plt.h"

enum {
    USUAL_STUB_SIZE = 16,
};

static const char *target_of(const struct pfl_image *image, const struct pfl_symbols *symbols,
                             const GElf_Shdr *table, const GElf_Rela *relocation)
{
    /* Without a symbol, the addend is the resolver of an indirect function of that name. */
    int index = (int)GELF_R_SYM(relocation->r_info);
    if (!index)
        return pfl_symbols_find(symbols, NULL, (uint64_t)relocation->r_addend);

    Elf_Scn *section = elf_getscn(image->elf, table->sh_link);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(section, &header) || !gelf_getsym(elf_getdata(section, NULL), index, &symbol))
        return NULL;
    return elf_strptr(image->elf, header.sh_link, symbol.st_name);
}

static const char *search_tables(const struct pfl_image *image, const struct pfl_symbols *symbols,
                                 uint64_t slot, bool those_of_the_plt)
{
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *at = NULL; (at = pfl_image_next_section(image, at, &header, &name));) {
        if (header.sh_type != SHT_RELA || (strstr(name, "plt") != NULL) != those_of_the_plt)
            continue;
        Elf_Data *data = elf_getdata(at, NULL);
        GElf_Rela relocation;
        for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
            if (relocation.r_offset == slot)
                return target_of(image, symbols, &header, &relocation);
    }
    return NULL;
}

const char *pfl_plt_target(const struct pfl_image *image, const struct pfl_symbols *symbols,
                           uint64_t address)
{
    GElf_Shdr plt;
    if (!image->arch || !pfl_image_in_plt(image, address, &plt))
        return NULL;
    uint64_t size = plt.sh_entsize == 8 || plt.sh_addralign == 8 ? 8 : USUAL_STUB_SIZE;
    uint64_t slot =
        image->arch->plt_slot(pfl_image_code(image, address - (address - plt.sh_addr) % size));
    if (!slot)
        return NULL;

    /* The other tables can be huge, so they are searched last. */
    const char *target = search_tables(image, symbols, slot, true);
    return target ? target : search_tables(image, symbols, slot, false);
}
