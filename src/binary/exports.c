#include "binary/exports.h"

struct symbol_table {
    struct pfl_cursor symbols, names;
    struct pfl_elf_form form;
};

/* The index of the first section of a type, or 0. */
static size_t section_of_type(const struct pfl_image *image, uint32_t type)
{
    for (size_t i = 1; i < image->sections.count; i++)
        if (image->sections.items[i].header.sh_type == type)
            return i;
    return 0;
}

static struct symbol_table table_of_type(const struct pfl_image *image, uint32_t type)
{
    size_t index = section_of_type(image, type);
    if (!index)
        return (struct symbol_table){pfl_cursor_over(NULL, 0), pfl_cursor_over(NULL, 0), {0}};
    return (struct symbol_table){
        pfl_image_section_bytes(image, index),
        pfl_image_section_bytes(image, image->sections.items[index].header.sh_link), image->form};
}

static bool defines(const struct symbol_table *table, const Elf64_Sym *symbol, const char *name)
{
    struct pfl_cursor text = pfl_cursor_from(table->names, symbol->st_name);
    return symbol->st_shndx != SHN_UNDEF && strcmp(pfl_cursor_string(&text), name) == 0;
}

static bool search(struct symbol_table table, const char *name, Elf64_Sym *symbol)
{
    while (pfl_elf_symbol(&table.symbols, table.form, symbol))
        if (defines(&table, symbol, name))
            return true;
    return false;
}

/* A GNU hash table has a header, a Bloom filter, buckets, and a hash for each of the last symbols.
 */
static bool look_up(struct symbol_table table, struct pfl_cursor in, const char *name,
                    Elf64_Sym *symbol)
{
    bool is_swapped = table.form.is_swapped;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    uint32_t bucket_count = pfl_cursor_ordered_u32(&in, is_swapped);
    uint32_t first_hashed = pfl_cursor_ordered_u32(&in, is_swapped);
    uint32_t filter_words = pfl_cursor_ordered_u32(&in, is_swapped);
    pfl_cursor_u32(&in);
    pfl_cursor_array(&in, filter_words, table.form.is_wide ? 8 : 4);
    struct pfl_cursor bucket = pfl_cursor_from(in, UINT64_C(4) * (hash % PFL_MAX(bucket_count, 1)));
    uint64_t index = pfl_cursor_ordered_u32(&bucket, is_swapped);
    if (!index || index < first_hashed)
        return false;

    pfl_cursor_array(&in, bucket_count + index - first_hashed, 4);
    pfl_cursor_array(&table.symbols, index,
                     table.form.is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
    for (uint32_t entry = 0; !(entry & 1);) { /* the lowest bit ends a bucket */
        entry = pfl_cursor_ordered_u32(&in, is_swapped);
        if (in.failed || !pfl_elf_symbol(&table.symbols, table.form, symbol))
            return false;
        if ((entry | 1) == (hash | 1) && defines(&table, symbol, name))
            return true;
    }
    return false;
}

bool pfl_image_find_export(const struct pfl_image *image, const char *name, Elf64_Sym *symbol)
{
    struct symbol_table table = table_of_type(image, SHT_DYNSYM);
    size_t hashes = section_of_type(image, SHT_GNU_HASH);
    return hashes ? look_up(table, pfl_image_section_bytes(image, hashes), name, symbol)
                  : search(table, name, symbol);
}

bool pfl_image_find_symbol(const struct pfl_image *image, const char *name, Elf64_Sym *symbol)
{
    return pfl_image_find_export(image, name, symbol) ||
           search(table_of_type(image, SHT_SYMTAB), name, symbol);
}
