/* Reads the symbol tables of an image. */
#include "binary/symbols.h"

#include <errno.h>

static bool describe(const struct pfl_image *image, const Elf64_Sym *entry,
                     struct pfl_symbol *symbol)
{
    int type = ELF64_ST_TYPE(entry->st_info);
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
        return false;
    symbol->start = pfl_image_function_start(image, entry->st_value);
    symbol->end = symbol->start + entry->st_size;
    symbol->is_local = ELF64_ST_BIND(entry->st_info) == STB_LOCAL;
    symbol->is_static = symbol->is_local && ELF64_ST_VISIBILITY(entry->st_other) == STV_DEFAULT;
    symbol->is_alias = ELF64_ST_BIND(entry->st_info) == STB_WEAK || type == STT_GNU_IFUNC;
    symbol->is_sized = entry->st_size != 0;
    if (symbol->is_sized)
        return true;

    if (entry->st_shndx >= image->sections.count)
        return false;
    const Elf64_Shdr *section = &image->sections.items[entry->st_shndx].header;
    symbol->end = section->sh_addr + section->sh_size;
    return section->sh_flags & SHF_EXECINSTR;
}

/* Ends the table at its last terminator, so that any offset inside it starts a whole string. */
static struct pfl_cursor string_table(const struct pfl_image *image, size_t index)
{
    struct pfl_cursor table = pfl_image_section_bytes(image, index);
    const uint8_t *last = memrchr(table.at, 0, pfl_cursor_left(&table));
    table.end = last ? last + 1 : table.at;
    return table;
}

/* Rust and link-time optimisation name units that they make up, which differ from build to build.
 */
static bool is_source_file(const char *name)
{
    static const char *const suffixes[] = {".c", ".cc", ".cpp", ".cxx", ".C", ".m", ".mm"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < PFL_COUNT(suffixes); i++)
        if (strcmp(dot, suffixes[i]) == 0)
            return true;
    return false;
}

static int add_table(struct pfl_symbols *symbols, const struct pfl_image *image, size_t index)
{
    const Elf64_Shdr *header = &image->sections.items[index].header;
    struct pfl_cursor table = pfl_image_section_bytes(image, index);
    struct pfl_cursor names = string_table(image, header->sh_link);
    size_t hidden_from = SIZE_MAX; /* GNU ld lists what it made local last, under a nameless file */
    uint32_t file = 0;             /* local symbols follow that of their file */
    for (Elf64_Sym entry; pfl_elf_symbol(&table, image->form, &entry);) {
        if (entry.st_name >= pfl_cursor_left(&names))
            continue;
        struct pfl_symbol symbol = {.name = (const char *)names.at + entry.st_name};
        if (ELF64_ST_TYPE(entry.st_info) == STT_FILE) {
            hidden_from = entry.st_name ? SIZE_MAX : symbols->list.count;
            if (!pfl_vector_push(&symbols->files, symbol.name))
                return -ENOMEM;
            file = is_source_file(symbol.name) ? (uint32_t)symbols->files.count : 0;
        }
        if (!describe(image, &entry, &symbol))
            continue;
        symbol.file = symbol.is_static ? file : 0;
        /* In .dynsym the next symbol bounds nothing, since the local ones between are missing. */
        if (!symbol.is_sized && header->sh_type == SHT_DYNSYM)
            symbol.end = symbol.start + 1;
        /* Those with a dollar sign mark kinds of code, and those with a dot are local labels. */
        bool is_name = symbol.is_sized || !strchr("$.", *symbol.name);
        if (is_name && !pfl_vector_push(&symbols->list, symbol))
            return -ENOMEM;
    }
    for (size_t i = hidden_from; i < symbols->list.count; i++)
        symbols->list.items[i].is_static = false;
    return 0;
}

/* Where a tag of the dynamic segment points, or 0. */
static uint64_t dynamic_address(const struct pfl_image *image, uint64_t wanted)
{
    struct pfl_cursor in =
        pfl_cursor_over(image->bytes + image->dynamic.offset, (size_t)image->dynamic.size);
    while (pfl_cursor_left(&in)) {
        uint64_t tag = pfl_elf_word(&in, image->form);
        uint64_t value = pfl_elf_word(&in, image->form);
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

    in = pfl_cursor_split(&in, start ? size : 0);
    for (Elf64_Sym entry; pfl_elf_symbol(&in, image->form, &entry);) {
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
    if (image->sections.count <= 1)
        return add_exported(symbols, image);
    int result = 0;
    for (size_t i = 0; result == 0 && i < image->sections.count; i++) {
        uint32_t type = image->sections.items[i].header.sh_type;
        if (type == SHT_SYMTAB || type == SHT_DYNSYM)
            result = add_table(symbols, image, i);
    }
    return result;
}

int pfl_symbols_add_variables(struct pfl_symbols *symbols, const struct pfl_image *image)
{
    for (size_t i = 0; i < image->sections.count; i++) {
        const Elf64_Shdr *header = &image->sections.items[i].header;
        if (header->sh_type != SHT_SYMTAB && header->sh_type != SHT_DYNSYM)
            continue;
        struct pfl_cursor table = pfl_image_section_bytes(image, i);
        struct pfl_cursor names = string_table(image, header->sh_link);
        for (Elf64_Sym entry; pfl_elf_symbol(&table, image->form, &entry);) {
            if (ELF64_ST_TYPE(entry.st_info) != STT_OBJECT || entry.st_shndx == SHN_UNDEF ||
                !entry.st_size || entry.st_name >= pfl_cursor_left(&names))
                continue;
            struct pfl_symbol symbol = {.start = entry.st_value,
                                        .end = entry.st_value + entry.st_size,
                                        .name = (const char *)names.at + entry.st_name,
                                        .is_local = ELF64_ST_BIND(entry.st_info) == STB_LOCAL,
                                        .is_sized = true};
            if (!pfl_vector_push(&symbols->list, symbol))
                return -ENOMEM;
        }
    }
    return 0;
}
