#include "symbol/dwarf_file.h"

#include "base/abi.h"
#include "base/buffer.h"
#include "binary/sections.h"

#include <dwarf.h>
#include <stdio.h>

static const char *const names[PFL_DEBUG_SECTIONS] = {
    [PFL_DEBUG_INFO] = ".debug_info",
    [PFL_DEBUG_ABBREV] = ".debug_abbrev",
    [PFL_DEBUG_STR] = ".debug_str",
    [PFL_DEBUG_LINE_STR] = ".debug_line_str",
    [PFL_DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [PFL_DEBUG_ADDR] = ".debug_addr",
    [PFL_DEBUG_RANGES] = ".debug_ranges",
    [PFL_DEBUG_RNGLISTS] = ".debug_rnglists",
    [PFL_DEBUG_LINE] = ".debug_line",
};

/* Type units can have sections of the same name, which come before that of the compilation unit. */
static const struct pfl_section *find_section(const struct pfl_image *image, const char *name,
                                              const char *suffix)
{
    char plain[32];
    char compressed[32]; /* as older tools name it */
    snprintf(plain, sizeof plain, "%s%s", name, suffix);
    snprintf(compressed, sizeof compressed, ".z%s%s", name + 1, suffix);
    const struct pfl_section *last = NULL;
    pfl_vector_each (section, &image->sections)
        if (section->header.sh_type != SHT_NOBITS && !(section->header.sh_flags & SHF_GROUP) &&
            (strcmp(section->name, plain) == 0 || strcmp(section->name, compressed) == 0))
            last = section;
    return last;
}

static bool read_section(struct pfl_dwarf_file *file, size_t kind, const char *suffix,
                         struct pfl_notices *notices)
{
    const struct pfl_section *section = find_section(file->image, names[kind], suffix);
    struct pfl_section_contents *contents = &file->sections[kind];
    contents->bytes = pfl_cursor_over(NULL, 0);
    int result = section ? pfl_section_read(file->image, section, contents) : 0;
    char reason[96];
    if (result < 0)
        pfl_notices_add(notices, "no lines%s from %s: its %s %s",
                        kind == PFL_DEBUG_LINE ? "" : " or inlined calls",
                        file->image->path ?: "a binary", section->name,
                        pfl_section_explain(contents, result, reason));
    return result == 0;
}

bool pfl_dwarf_file_read(struct pfl_dwarf_file *file, const struct pfl_image *image,
                         const char *suffix, struct pfl_notices *notices)
{
    *file = (struct pfl_dwarf_file){.image = image};
    for (size_t kind = 0; kind < PFL_DEBUG_LINE; kind++)
        if (!read_section(file, kind, suffix, notices))
            return false;
    if (file->sections[PFL_DEBUG_INFO].inflated)
        pfl_image_release_pages(image);
    return true;
}

uint64_t pfl_dwarf_file_offset(const struct pfl_dwarf_file *file, Dwarf_Die *die, unsigned name,
                               uint64_t fallback)
{
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    uint8_t size;
    if (!dwarf_attr(die, name, &attribute) || !dwarf_diecu(die, &unit, NULL, &size))
        return fallback;
    if (attribute.form != DW_FORM_sec_offset) /* before DWARF 4 */
        size = attribute.form == DW_FORM_data4 ? 4 : attribute.form == DW_FORM_data8 ? 8 : 0;
    struct pfl_cursor in = file->sections[PFL_DEBUG_INFO].bytes;
    pfl_cursor_take(&in, (uintptr_t)attribute.valp - (uintptr_t)in.at);
    uint64_t offset = pfl_elf_number(&in, file->image->form, size);
    return size && !in.failed ? offset : fallback;
}

struct pfl_line_sections pfl_dwarf_file_lines(struct pfl_dwarf_file *file,
                                              struct pfl_notices *notices)
{
    if (!file->has_read_lines)
        read_section(file, PFL_DEBUG_LINE, "", notices);
    file->has_read_lines = true;
    return (struct pfl_line_sections){
        file->sections[PFL_DEBUG_LINE].bytes,
        file->sections[PFL_DEBUG_LINE_STR].bytes,
        file->sections[PFL_DEBUG_STR].bytes,
        file->image->form.is_swapped,
    };
}

/* Section 0 is ELF's null section, and the one after the DWARF sections holds the names. */
struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[PFL_DEBUG_LINE + 2];
    char names[PFL_DEBUG_LINE * 24];
};

/* Each section gets one byte as a placeholder. Returns their number. */
static size_t describe_sections(const struct pfl_dwarf_file *file, struct headers *headers)
{
    struct pfl_buffer strings = pfl_buffer_over(headers->names, sizeof headers->names);
    pfl_buffer_string(&strings, "");
    size_t count = 1;
    for (size_t kind = 0; kind < PFL_DEBUG_LINE; kind++) {
        if (!pfl_cursor_left(&file->sections[kind].bytes))
            continue;
        headers->sections[count++] =
            (Elf64_Shdr){.sh_name = (uint32_t)strings.size, .sh_type = SHT_PROGBITS, .sh_size = 1};
        pfl_buffer_string(&strings, names[kind]);
    }
    headers->sections[count++] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                              .sh_offset = offsetof(struct headers, names),
                                              .sh_size = strings.size};
    return count;
}

static void convert(void *bytes, size_t size, Elf_Type type, unsigned order)
{
    Elf_Data data = {.d_buf = bytes, .d_type = type, .d_version = EV_CURRENT, .d_size = size};
    elf64_xlatetof(&data, &data, order);
}

/* libdw takes the byte order of the DWARF from the ELF header. */
static void make_headers(const struct pfl_dwarf_file *file, struct headers *headers)
{
    uint8_t order = file->image->form.is_swapped != PFL_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB;
    size_t count = describe_sections(file, headers);
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, order, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct headers, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (uint16_t)count,
        .e_shstrndx = (uint16_t)(count - 1),
    };
    convert(&headers->file, sizeof headers->file, ELF_T_EHDR, order);
    convert(headers->sections, sizeof headers->sections, ELF_T_SHDR, order);
}

Dwarf *pfl_dwarf_file_open(struct pfl_dwarf_file *file)
{
    file->headers = calloc(1, sizeof(struct headers));
    if (!file->headers)
        return NULL;
    elf_version(EV_CURRENT);
    make_headers(file, file->headers);
    file->elf = elf_memory(file->headers, sizeof(struct headers));

    Elf_Scn *section = NULL;
    for (size_t kind = 0; kind < PFL_DEBUG_LINE; kind++) {
        const struct pfl_cursor *bytes = &file->sections[kind].bytes;
        if (!pfl_cursor_left(bytes))
            continue;
        section = elf_nextscn(file->elf, section);
        Elf_Data *data = elf_getdata(section, NULL);
        if (!data)
            return NULL;
        data->d_buf = (void *)bytes->at;
        data->d_size = pfl_cursor_left(bytes);
    }
    file->dwarf = section ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
    return file->dwarf;
}

void pfl_dwarf_file_close(struct pfl_dwarf_file *file)
{
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    free(file->headers);
    for (size_t kind = 0; kind < PFL_DEBUG_SECTIONS; kind++)
        free(file->sections[kind].inflated);
    *file = (struct pfl_dwarf_file){0};
}
