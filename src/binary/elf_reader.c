#include "binary/elf_reader.h"

#include "base/abi.h"

uint64_t pfl_elf_number(struct pfl_cursor *in, struct pfl_elf_form form, uint64_t size)
{
    const uint8_t *bytes = pfl_cursor_take(in, size);
    bool is_big_endian = form.is_swapped != PFL_BIG_ENDIAN;
    uint64_t number = 0;
    for (size_t i = 0; bytes && i < size; i++)
        number = number << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return number;
}

static uint16_t read_u16(struct pfl_cursor *in, struct pfl_elf_form form)
{
    uint16_t value = pfl_cursor_u16(in);
    return form.is_swapped ? __builtin_bswap16(value) : value;
}

static uint32_t read_u32(struct pfl_cursor *in, struct pfl_elf_form form)
{
    return pfl_cursor_ordered_u32(in, form.is_swapped);
}

bool pfl_elf_header(struct pfl_cursor file, struct pfl_elf_form *form, Elf64_Ehdr *header)
{
    pfl_cursor_copy(&file, header->e_ident, EI_NIDENT);
    unsigned class = header->e_ident[EI_CLASS];
    unsigned order = header->e_ident[EI_DATA];
    *form = (struct pfl_elf_form){class == ELFCLASS64, (order == ELFDATA2MSB) != PFL_BIG_ENDIAN};
    header->e_type = read_u16(&file, *form);
    header->e_machine = read_u16(&file, *form);
    header->e_version = read_u32(&file, *form);
    header->e_entry = pfl_elf_word(&file, *form);
    header->e_phoff = pfl_elf_word(&file, *form);
    header->e_shoff = pfl_elf_word(&file, *form);
    header->e_flags = read_u32(&file, *form);
    header->e_ehsize = read_u16(&file, *form);
    header->e_phentsize = read_u16(&file, *form);
    header->e_phnum = read_u16(&file, *form);
    header->e_shentsize = read_u16(&file, *form);
    header->e_shnum = read_u16(&file, *form);
    header->e_shstrndx = read_u16(&file, *form);
    return !file.failed && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           (class == ELFCLASS32 || class == ELFCLASS64) &&
           (order == ELFDATA2LSB || order == ELFDATA2MSB);
}

struct pfl_cursor pfl_elf_segments(struct pfl_cursor file, struct pfl_elf_form form,
                                   const Elf64_Ehdr *header)
{
    struct pfl_cursor rest = pfl_cursor_from(file, header->e_phoff);
    size_t size = header->e_phnum * (form.is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
    return pfl_cursor_split(&rest, PFL_MIN(size, pfl_cursor_left(&rest)));
}

bool pfl_elf_segment(struct pfl_cursor *in, struct pfl_elf_form form, Elf64_Phdr *segment)
{
    segment->p_type = read_u32(in, form);
    if (form.is_wide)
        segment->p_flags = read_u32(in, form);
    segment->p_offset = pfl_elf_word(in, form);
    segment->p_vaddr = pfl_elf_word(in, form);
    segment->p_paddr = pfl_elf_word(in, form);
    segment->p_filesz = pfl_elf_word(in, form);
    segment->p_memsz = pfl_elf_word(in, form);
    if (!form.is_wide)
        segment->p_flags = read_u32(in, form);
    segment->p_align = pfl_elf_word(in, form);
    return !in->failed;
}

bool pfl_elf_section(struct pfl_cursor *in, struct pfl_elf_form form, Elf64_Shdr *section)
{
    section->sh_name = read_u32(in, form);
    section->sh_type = read_u32(in, form);
    section->sh_flags = pfl_elf_word(in, form);
    section->sh_addr = pfl_elf_word(in, form);
    section->sh_offset = pfl_elf_word(in, form);
    section->sh_size = pfl_elf_word(in, form);
    section->sh_link = read_u32(in, form);
    section->sh_info = read_u32(in, form);
    section->sh_addralign = pfl_elf_word(in, form);
    section->sh_entsize = pfl_elf_word(in, form);
    return !in->failed;
}

bool pfl_elf_convert_symbol(struct pfl_cursor *in, struct pfl_elf_form form, Elf64_Sym *symbol)
{
    symbol->st_name = read_u32(in, form);
    if (!form.is_wide) {
        symbol->st_value = pfl_elf_word(in, form);
        symbol->st_size = pfl_elf_word(in, form);
    }
    symbol->st_info = pfl_cursor_u8(in);
    symbol->st_other = pfl_cursor_u8(in);
    symbol->st_shndx = read_u16(in, form);
    if (form.is_wide) {
        symbol->st_value = pfl_elf_word(in, form);
        symbol->st_size = pfl_elf_word(in, form);
    }
    return !in->failed;
}

bool pfl_elf_relocation(struct pfl_cursor *in, struct pfl_elf_form form, bool has_addend,
                        Elf64_Rela *relocation)
{
    relocation->r_offset = pfl_elf_word(in, form);
    uint64_t info = pfl_elf_word(in, form);
    relocation->r_info = form.is_wide ? info : ELF64_R_INFO(ELF32_R_SYM(info), ELF32_R_TYPE(info));
    relocation->r_addend = has_addend ? (int64_t)pfl_elf_word(in, form) : 0;
    return !in->failed;
}
