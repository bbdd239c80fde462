#include "base/abi.h"
#include "base/cursor.h"

#include <gelf.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct Elf_Scn {
    GElf_Shdr header;
};

struct Elf {
    struct pfl_cursor file;
    bool is_mapped, is_wide;
    GElf_Ehdr header;
    size_t section_count;
    Elf_Scn sections[];
};

static uint64_t take_word(struct pfl_cursor *in, bool is_wide)
{
    return is_wide ? pfl_cursor_u64(in) : pfl_cursor_u32(in);
}

static bool read_header(struct pfl_cursor in, GElf_Ehdr *header)
{
    pfl_cursor_copy(&in, header, offsetof(GElf_Ehdr, e_entry));
    bool is_wide = header->e_ident[EI_CLASS] == ELFCLASS64;
    header->e_entry = take_word(&in, is_wide);
    header->e_phoff = take_word(&in, is_wide);
    header->e_shoff = take_word(&in, is_wide);
    size_t rest = offsetof(GElf_Ehdr, e_flags);
    pfl_cursor_copy(&in, (char *)header + rest, sizeof *header - rest);
    return !in.failed && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_DATA] == (PFL_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB);
}

static bool read_section(struct pfl_cursor *in, bool is_wide, GElf_Shdr *header)
{
    header->sh_name = pfl_cursor_u32(in);
    header->sh_type = pfl_cursor_u32(in);
    header->sh_flags = take_word(in, is_wide);
    header->sh_addr = take_word(in, is_wide);
    header->sh_offset = take_word(in, is_wide);
    header->sh_size = take_word(in, is_wide);
    header->sh_link = pfl_cursor_u32(in);
    header->sh_info = pfl_cursor_u32(in);
    header->sh_addralign = take_word(in, is_wide);
    header->sh_entsize = take_word(in, is_wide);
    return !in->failed;
}

Elf *elf_memory(char *bytes, size_t size)
{
    struct pfl_cursor file = pfl_cursor_over(bytes, size);
    GElf_Ehdr header = {0};
    Elf *elf = read_header(file, &header)
                   ? calloc(1, sizeof *elf + header.e_shnum * sizeof *elf->sections)
                   : NULL;
    if (!elf)
        return NULL;
    elf->file = file;
    elf->header = header;
    elf->is_wide = header.e_ident[EI_CLASS] == ELFCLASS64;
    struct pfl_cursor in = pfl_cursor_from(file, header.e_shoff);
    while (elf->section_count < header.e_shnum &&
           read_section(&in, elf->is_wide, &elf->sections[elf->section_count].header))
        elf->section_count++;
    return elf;
}

Elf *elf_begin(int fd, int command, Elf *archive)
{
    (void)command;
    (void)archive;
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_size > PTRDIFF_MAX)
        return NULL;
    size_t size = (size_t)status.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    Elf *elf = elf_memory(bytes, size);
    if (elf)
        elf->is_mapped = true;
    else
        munmap(bytes, size);
    return elf;
}

void elf_end(Elf *elf)
{
    if (elf && elf->is_mapped)
        munmap((void *)elf->file.at, pfl_cursor_left(&elf->file));
    free(elf);
}

char *elf_rawfile(Elf *elf, size_t *size)
{
    *size = pfl_cursor_left(&elf->file);
    return (char *)elf->file.at;
}

GElf_Ehdr *gelf_getehdr(Elf *elf, GElf_Ehdr *header)
{
    return elf ? memcpy(header, &elf->header, sizeof *header) : NULL;
}

GElf_Phdr *gelf_getphdr(Elf *elf, int index, GElf_Phdr *header)
{
    if (!elf || index >= elf->header.e_phnum)
        return NULL;
    Elf32_Phdr narrow = {0};
    size_t size = elf->is_wide ? sizeof *header : sizeof narrow;
    struct pfl_cursor in =
        pfl_cursor_from(pfl_cursor_from(elf->file, elf->header.e_phoff), (size_t)index * size);
    pfl_cursor_copy(&in, elf->is_wide ? (void *)header : &narrow, size);
    if (!elf->is_wide)
        *header = (GElf_Phdr){narrow.p_type,  narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
                              narrow.p_paddr, narrow.p_filesz, narrow.p_memsz,  narrow.p_align};
    return in.failed ? NULL : header;
}

Elf_Scn *elf_nextscn(Elf *elf, Elf_Scn *previous)
{
    size_t index = previous ? (size_t)(previous - elf->sections) + 1 : 1;
    return index < elf->section_count ? &elf->sections[index] : NULL;
}

GElf_Shdr *gelf_getshdr(Elf_Scn *section, GElf_Shdr *header)
{
    return section ? memcpy(header, &section->header, sizeof *header) : NULL;
}

int elf_getshdrstrndx(Elf *elf, size_t *index)
{
    *index = elf->header.e_shstrndx;
    return 0;
}

const char *elf_strptr(Elf *elf, size_t section, size_t offset)
{
    if (section >= elf->section_count)
        return NULL;
    struct pfl_cursor in = pfl_cursor_from(
        pfl_cursor_from(elf->file, elf->sections[section].header.sh_offset), offset);
    const char *text = pfl_cursor_string(&in);
    return in.failed ? NULL : text;
}
