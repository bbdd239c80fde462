#include "event/elf_symbol.h"

#include "base/cursor.h"
#include "base/error.h"
#include "base/file.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

static ElfW(Shdr) section_at(struct pfl_cursor file, const ElfW(Ehdr) * header, size_t index)
{
    ElfW(Shdr) section;
    file = pfl_cursor_from(file, header->e_shoff + index * sizeof section);
    pfl_cursor_copy(&file, &section, sizeof section);
    return section;
}

static struct pfl_cursor contents_of(struct pfl_cursor file, ElfW(Shdr) section)
{
    file = pfl_cursor_from(file, section.sh_offset);
    return pfl_cursor_split(&file, section.sh_size);
}

/* Of a function's versions in a library, all but the one that new programs get are hidden. */
static bool is_hidden_version(struct pfl_cursor file, const ElfW(Ehdr) * header, size_t table,
                              size_t index)
{
    for (size_t i = 0; i < header->e_shnum; i++) {
        ElfW(Shdr) section = section_at(file, header, i);
        struct pfl_cursor versions = pfl_cursor_from(contents_of(file, section), index * 2);
        if (section.sh_type == SHT_GNU_versym && section.sh_link == table)
            return pfl_cursor_u16(&versions) & 0x8000;
    }
    return false;
}

/* Returns the symbol's type, or STT_NOTYPE if there is none. */
static int search(struct pfl_cursor file, const ElfW(Ehdr) * header, const char *name,
                  uint64_t *offset)
{
    for (size_t i = 0; i < header->e_shnum; i++) {
        ElfW(Shdr) table = section_at(file, header, i);
        if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM)
            continue;
        struct pfl_cursor symbols = contents_of(file, table);
        struct pfl_cursor names = contents_of(file, section_at(file, header, table.sh_link));
        for (size_t index = 0; pfl_cursor_left(&symbols); index++) {
            ElfW(Sym) symbol;
            pfl_cursor_copy(&symbols, &symbol, sizeof symbol);
            struct pfl_cursor text = pfl_cursor_from(names, symbol.st_name);
            int type = symbol.st_info & 0xf;
            if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
                strcmp(pfl_cursor_string(&text), name) != 0 ||
                is_hidden_version(file, header, i, index))
                continue;
            ElfW(Shdr) code = section_at(file, header, symbol.st_shndx);
            *offset = symbol.st_value - code.sh_addr + code.sh_offset;
            return type;
        }
    }
    return STT_NOTYPE;
}

int pfl_elf_symbol_offset(const char *path, const char *name, uint64_t *offset,
                          struct perflet_error *error)
{
    struct stat status;
    int fd = pfl_file_open_regular(path, &status);
    if (fd < 0) {
        pfl_error_set_system(error, -fd, "cannot read %s for a uprobe", path);
        return fd;
    }
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);

    struct pfl_cursor file =
        pfl_cursor_over(bytes == MAP_FAILED ? NULL : bytes, (size_t)status.st_size);
    struct pfl_cursor start = file;
    ElfW(Ehdr) header;
    pfl_cursor_copy(&start, &header, sizeof header);
    bool is_elf =
        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_shentsize == sizeof(ElfW(Shdr));
    int type = is_elf ? search(file, &header, name, offset) : STT_NOTYPE;
    if (bytes != MAP_FAILED)
        munmap(bytes, (size_t)status.st_size);

    if (type == STT_GNU_IFUNC)
        return pfl_fail(error, EINVAL,
                        "'%s' in %s only chooses among implementations; probe one of those", name,
                        path);
    if (type == STT_NOTYPE)
        return pfl_fail(error, EINVAL,
                        is_elf ? "%s has no function '%s'"
                               : "%s is no ELF file of this machine, so it has no '%s'",
                        path, name);
    return 0;
}
