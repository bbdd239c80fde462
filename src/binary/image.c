#include "binary/image.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LONGEST_PADDING = 64 << 10,
};

struct perflet_bytes pfl_notes_build_id(struct pfl_cursor notes, uint64_t alignment)
{
    const uint8_t *begin = notes.at;
    while (pfl_cursor_left(&notes)) {
        uint32_t name_size = pfl_cursor_u32(&notes);
        uint32_t size = pfl_cursor_u32(&notes);
        uint32_t type = pfl_cursor_u32(&notes);
        const char *name = pfl_cursor_take(&notes, name_size);
        pfl_cursor_take(&notes, (uint64_t)(begin - notes.at) & (alignment - 1));
        const void *data = pfl_cursor_take(&notes, size);
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
            return (struct perflet_bytes){data, size};
        pfl_cursor_take(&notes, (uint64_t)(begin - notes.at) & (alignment - 1));
    }
    return (struct perflet_bytes){0};
}

static void look_for_build_id(struct pfl_image *image, uint64_t offset, uint64_t size,
                              uint64_t alignment)
{
    struct pfl_cursor file = pfl_cursor_from(pfl_cursor_over(image->bytes, image->size), offset);
    if (!image->build_id.size)
        image->build_id = pfl_notes_build_id(pfl_cursor_split(&file, size), alignment == 8 ? 8 : 4);
}

static int read_segments(struct pfl_image *image)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(image->elf, i, &header); i++) {
        if (header.p_type == PT_NOTE)
            look_for_build_id(image, header.p_offset, header.p_filesz, header.p_align);
        if (header.p_type == PT_GNU_EH_FRAME)
            image->frame_index = header.p_vaddr;
        if (header.p_offset > image->size)
            continue;
        struct pfl_segment segment = {
            .address = header.p_vaddr,
            .offset = header.p_offset,
            .size = PFL_MIN(header.p_filesz, image->size - header.p_offset),
            .executable = header.p_flags & PF_X,
        };
        if (header.p_type == PT_DYNAMIC)
            image->dynamic = segment;
        if (header.p_type == PT_ARM_EXIDX && image->arch == &pfl_arch_arm)
            image->exceptions = segment;
        if (header.p_type == PT_LOAD && !pfl_vector_push(&image->segments, segment))
            return -ENOMEM;
    }
    return 0;
}

static int read_headers(struct pfl_image *image)
{
    GElf_Ehdr header;
    if (elf_kind(image->elf) != ELF_K_ELF || !gelf_getehdr(image->elf, &header))
        return -ENOEXEC;
    image->bytes = (const uint8_t *)elf_rawfile(image->elf, &image->size);
    if (!image->bytes)
        return -ENOEXEC;
    image->machine = header.e_machine;
    image->word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    if (header.e_ident[EI_DATA] == ELFDATA2LSB)
        image->arch = pfl_arch_of_elf(header.e_machine, image->word_size);
    image->entry = pfl_image_function_start(image, header.e_entry);

    /* The program headers of a debug file describe the binary that it was cut from. */
    GElf_Shdr section;
    const char *name;
    for (Elf_Scn *at = NULL; (at = pfl_image_next_section(image, at, &section, &name));) {
        if (section.sh_type != SHT_NOBITS && strcmp(name, ".note.gnu.build-id") == 0)
            look_for_build_id(image, section.sh_offset, section.sh_size, section.sh_addralign);
        bool is_plt = pfl_text_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0;
        if (is_plt && (section.sh_flags & SHF_EXECINSTR) &&
            !pfl_vector_push(&image->stubs, section))
            return -ENOMEM;
    }
    return read_segments(image);
}

/* What is cut off a mapping reads as zeros, so the last witness must be something else. */
static void take_witnesses(struct pfl_image *image)
{
    size_t length = sizeof image->witnesses->bytes;
    size_t end = image->size;
    while (end > length && image->size - end < LONGEST_PADDING && !image->bytes[end - 1])
        end--;
    size_t id =
        image->build_id.size ? (size_t)((const uint8_t *)image->build_id.data - image->bytes) : 0;
    image->witnesses[0].offset = end - length;
    image->witnesses[1].offset = PFL_MIN(id, end - length);
    for (size_t i = 0; i < PFL_COUNT(image->witnesses); i++)
        memcpy(image->witnesses[i].bytes, image->bytes + image->witnesses[i].offset, length);
}

static int finish_opening(struct pfl_image *image, int result, struct pfl_image **opened)
{
    if (result < 0)
        pfl_image_close(image);
    else
        take_witnesses(image);
    *opened = result < 0 ? NULL : image;
    return result;
}

int pfl_image_open(const char *path, struct pfl_image **opened)
{
    struct pfl_image *image = calloc(1, sizeof *image);
    int fd = image ? pfl_file_open_regular(path, &image->status) : -ENOMEM;
    if (fd < 0)
        return finish_opening(image, fd, opened);

    elf_version(EV_CURRENT);
    /* The files of /proc have no size, and reading some has effects. */
    image->elf = image->status.st_size ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
    /* Without its descriptor libelf cannot read instead, so an image is a mapping or a failure. */
    elf_cntl(image->elf, ELF_C_FDDONE);
    close(fd);
    image->path = strdup(path);
    return finish_opening(image, read_headers(image), opened);
}

int pfl_image_open_memory(const void *bytes, size_t size, struct pfl_image **opened)
{
    struct pfl_image *image = calloc(1, sizeof *image);
    if (image)
        image->copy = malloc(size);
    if (!image || !image->copy)
        return finish_opening(image, -ENOMEM, opened);

    elf_version(EV_CURRENT);
    image->elf = elf_memory(memcpy(image->copy, bytes, size), size);
    return finish_opening(image, read_headers(image), opened);
}

struct pfl_image *pfl_image_open_twin(const struct pfl_image *image)
{
    struct pfl_image *twin;
    if (!image->path || pfl_image_open(image->path, &twin) < 0)
        return NULL;
    if (twin->status.st_dev == image->status.st_dev &&
        twin->status.st_ino == image->status.st_ino && !pfl_image_was_written(image, &twin->status))
        return twin;
    pfl_image_close(twin);
    return NULL;
}

bool pfl_image_was_written(const struct pfl_image *image, const struct stat *now)
{
    const struct stat *then = &image->status;
    return now->st_dev == then->st_dev && now->st_ino == then->st_ino &&
           (now->st_size != then->st_size || now->st_mtim.tv_sec != then->st_mtim.tv_sec ||
            now->st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

void pfl_image_close(struct pfl_image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    free(image->copy);
    free(image->path);
    pfl_vector_each (bytes, &image->inflated)
        free(*bytes);
    pfl_vector_free(&image->inflated);
    pfl_vector_free(&image->segments);
    pfl_vector_free(&image->stubs);
    free(image);
}

void pfl_image_release_pages(const struct pfl_image *image)
{
    if (!image->copy && !image->is_detached)
        madvise((void *)image->bytes, image->size, MADV_DONTNEED);
}

void pfl_image_detach(struct pfl_image *image)
{
    void *copy = mmap(NULL, image->size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (copy == MAP_FAILED)
        return;
    memcpy(copy, image->bytes, image->size);
    image->is_detached = mremap(copy, image->size, image->size, MREMAP_MAYMOVE | MREMAP_FIXED,
                                image->bytes) != MAP_FAILED;
    if (!image->is_detached)
        munmap(copy, image->size);
}

bool pfl_image_address(const struct pfl_image *image, uint64_t offset, uint64_t *address)
{
    pfl_vector_each (segment, &image->segments) {
        if (offset - segment->offset < segment->size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    }
    return false;
}

const struct pfl_segment *pfl_image_segment(const struct pfl_image *image, uint64_t address)
{
    pfl_vector_each (segment, &image->segments)
        if (address - segment->address < segment->size)
            return segment;
    return NULL;
}

struct pfl_cursor pfl_image_bytes(const struct pfl_image *image, uint64_t address)
{
    const struct pfl_segment *segment = pfl_image_segment(image, address);
    if (!segment)
        return pfl_cursor_from(pfl_cursor_over(NULL, 0), 1);
    return pfl_cursor_from(pfl_cursor_over(image->bytes + segment->offset, (size_t)segment->size),
                           address - segment->address);
}

struct pfl_code pfl_image_code(const struct pfl_image *image, uint64_t address)
{
    pfl_vector_each (segment, &image->segments) {
        const uint8_t *begin = image->bytes + segment->offset;
        if (segment->executable && address - segment->address <= segment->size)
            return (struct pfl_code){begin, begin + (address - segment->address),
                                     begin + segment->size, address};
    }
    return (struct pfl_code){image->bytes, image->bytes, image->bytes, address};
}

Elf_Scn *pfl_image_next_section(const struct pfl_image *image, Elf_Scn *previous, GElf_Shdr *header,
                                const char **name)
{
    size_t names;
    Elf_Scn *section = elf_nextscn(image->elf, previous);
    if (!section || !gelf_getshdr(section, header) || elf_getshdrstrndx(image->elf, &names) < 0)
        return NULL;
    *name = elf_strptr(image->elf, names, header->sh_name);
    if (!*name)
        *name = "";
    return section;
}

Elf_Scn *pfl_image_section(const struct pfl_image *image, const char *wanted, GElf_Shdr *header)
{
    const char *name;
    for (Elf_Scn *at = NULL; (at = pfl_image_next_section(image, at, header, &name));)
        if (header->sh_type != SHT_NOBITS && strcmp(name, wanted) == 0)
            return at;
    return NULL;
}

bool pfl_image_in_plt(const struct pfl_image *image, uint64_t address, GElf_Shdr *header)
{
    pfl_vector_each (section, &image->stubs) {
        if (address - section->sh_addr < section->sh_size) {
            *header = *section;
            return true;
        }
    }
    return false;
}
