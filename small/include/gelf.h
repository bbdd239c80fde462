/*
 * The part of libelf's interface that a recorder needs: the headers of a file in this machine's
 * byte order. The small recorder has this in place of elfutils.
 */
#ifndef PFL_SMALL_GELF_H
#define PFL_SMALL_GELF_H

#include <elf.h>
#include <stddef.h>

typedef struct Elf Elf;
typedef struct Elf_Scn Elf_Scn;
typedef Elf64_Ehdr GElf_Ehdr;
typedef Elf64_Phdr GElf_Phdr;
typedef Elf64_Shdr GElf_Shdr;

enum {
    ELF_C_READ_MMAP,
    ELF_C_FDDONE,
};

enum {
    ELF_K_NONE,
    ELF_K_ELF,
};

/* These give NULL for anything but ELF, and the others take that. */
Elf *elf_begin(int fd, int command, Elf *archive);
Elf *elf_memory(char *bytes, size_t size);
void elf_end(Elf *elf);

char *elf_rawfile(Elf *elf, size_t *size);
GElf_Ehdr *gelf_getehdr(Elf *elf, GElf_Ehdr *header);
GElf_Phdr *gelf_getphdr(Elf *elf, int index, GElf_Phdr *header);
Elf_Scn *elf_nextscn(Elf *elf, Elf_Scn *previous);
GElf_Shdr *gelf_getshdr(Elf_Scn *section, GElf_Shdr *header);
int elf_getshdrstrndx(Elf *elf, size_t *index);
const char *elf_strptr(Elf *elf, size_t section, size_t offset);

#define elf_version(version) ((void)(version))
#define elf_cntl(elf, command) ((void)(command))
#define elf_kind(elf) ((elf) ? ELF_K_ELF : ELF_K_NONE)

#endif
