/* Reads the symbol tables of an image. */
#include "symbol/symbols.h"

#include <errno.h>

static bool describe(const struct pfl_image *image, const GElf_Sym *entry,
                     struct pfl_symbol *symbol)
{
    int type = GELF_ST_TYPE(entry->st_info);
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
        return false;
    symbol->start = pfl_image_function_start(image, entry->st_value);
    symbol->end = symbol->start + entry->st_size;
    symbol->is_local = GELF_ST_BIND(entry->st_info) == STB_LOCAL;
    symbol->is_sized = entry->st_size != 0;
    if (symbol->is_sized)
        return true;

    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(image->elf, entry->st_shndx), &section))
        return false;
    symbol->end = section.sh_addr + section.sh_size;
    return section.sh_flags & SHF_EXECINSTR;
}

static int add_table(struct pfl_symbols *symbols, const struct pfl_image *image, Elf_Scn *section,
                     const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym entry;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        struct pfl_symbol symbol;
        if (!describe(image, &entry, &symbol))
            continue;
        /* In .dynsym the next symbol bounds nothing, since the local ones between are missing. */
        if (!symbol.is_sized && header->sh_type == SHT_DYNSYM)
            symbol.end = symbol.start + 1;
        symbol.name = elf_strptr(image->elf, header->sh_link, entry.st_name);
        /* Those with a dollar sign mark kinds of code, and those with a dot are local labels. */
        bool is_name = symbol.name && (symbol.is_sized || !strchr("$.", *symbol.name));
        if (is_name && !pfl_vector_push(&symbols->list, symbol))
            return -ENOMEM;
    }
    return 0;
}

/* Where a tag of the dynamic segment points, or 0. */
static uint64_t dynamic_address(const struct pfl_image *image, uint64_t wanted)
{
    struct pfl_cursor in =
        pfl_cursor_over(image->bytes + image->dynamic.offset, (size_t)image->dynamic.size);
    while (pfl_cursor_left(&in)) {
        uint64_t tag = image->word_size == 8 ? pfl_cursor_u64(&in) : pfl_cursor_u32(&in);
        uint64_t value = image->word_size == 8 ? pfl_cursor_u64(&in) : pfl_cursor_u32(&in);
        if (tag == wanted)
            return pfl_image_segment(image, value) ? value : value - image->load_bias;
    }
    return 0;
}

/* Without sections nothing gives the table's size, but a linker puts another one right after it. */
static int add_exported(struct pfl_symbols *symbols, const struct pfl_image *image)
{
    static const uint64_t others[] = {DT_STRTAB, DT_VERSYM, DT_GNU_HASH, DT_HASH, DT_RELA, DT_REL};
    uint64_t start = dynamic_address(image, DT_SYMTAB);
    uint64_t size = UINT64_MAX;
    for (size_t i = 0; i < PFL_COUNT(others); i++)
        size = PFL_MIN(size, dynamic_address(image, others[i]) - start);
    struct pfl_cursor names = pfl_image_bytes(image, dynamic_address(image, DT_STRTAB));
    struct pfl_cursor in = pfl_image_bytes(image, start);

    for (in = pfl_cursor_split(&in, start && image->arch ? size : 0); pfl_cursor_left(&in);) {
        Elf32_Sym narrow;
        GElf_Sym entry;
        if (image->word_size == 8) {
            pfl_cursor_copy(&in, &entry, sizeof entry);
        } else {
            pfl_cursor_copy(&in, &narrow, sizeof narrow);
            entry = (GElf_Sym){narrow.st_name,  narrow.st_info,  0,
                               narrow.st_shndx, narrow.st_value, narrow.st_size};
        }
        struct pfl_cursor name = pfl_cursor_from(names, entry.st_name);
        struct pfl_symbol symbol = {.name = pfl_cursor_string(&name)};
        if (*symbol.name && describe(image, &entry, &symbol) &&
            !pfl_vector_push(&symbols->list, symbol))
            return -ENOMEM;
    }
    return 0;
}

int pfl_symbols_add_image(struct pfl_symbols *symbols, const struct pfl_image *image)
{
    GElf_Shdr header;
    const char *name;
    int result = 0;
    for (Elf_Scn *at = NULL; !result && (at = pfl_image_next_section(image, at, &header, &name));)
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            result = add_table(symbols, image, at, &header);
    return elf_nextscn(image->elf, NULL) ? result : add_exported(symbols, image);
}
