#include "binary/image.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LONGEST_PADDING = 64 << 10,
};

static struct perflet_bytes find_build_id(struct pfl_cursor notes, uint64_t alignment,
                                          bool is_swapped)
{
    const uint8_t *begin = notes.at;
    while (pfl_cursor_left(&notes)) {
        uint32_t name_size = pfl_cursor_ordered_u32(&notes, is_swapped);
        uint32_t size = pfl_cursor_ordered_u32(&notes, is_swapped);
        uint32_t type = pfl_cursor_ordered_u32(&notes, is_swapped);
        const char *name = pfl_cursor_take(&notes, name_size);
        pfl_cursor_take(&notes, (uint64_t)(begin - notes.at) & (alignment - 1));
        const void *data = pfl_cursor_take(&notes, size);
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
            return (struct perflet_bytes){data, size};
        pfl_cursor_take(&notes, (uint64_t)(begin - notes.at) & (alignment - 1));
    }
    return (struct perflet_bytes){0};
}

struct perflet_bytes pfl_notes_build_id(struct pfl_cursor notes, uint64_t alignment)
{
    return find_build_id(notes, alignment, false);
}

static struct pfl_cursor bytes_at(const struct pfl_image *image, uint64_t offset, uint64_t size)
{
    struct pfl_cursor rest = pfl_cursor_from(pfl_cursor_over(image->bytes, image->size), offset);
    return pfl_cursor_split(&rest, size);
}

static void look_for_build_id(struct pfl_image *image, uint64_t offset, uint64_t size,
                              uint64_t alignment)
{
    if (!image->build_id.size)
        image->build_id = find_build_id(bytes_at(image, offset, size), alignment == 8 ? 8 : 4,
                                        image->form.is_swapped);
}

static int read_segments(struct pfl_image *image, struct pfl_cursor table)
{
    for (Elf64_Phdr header; pfl_elf_segment(&table, image->form, &header);) {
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

/* Where the header's fields are too small, the count and the index of the names are in entry 0. */
static int read_sections(struct pfl_image *image, const Elf64_Ehdr *header)
{
    struct pfl_cursor table =
        pfl_cursor_from(pfl_cursor_over(image->bytes, image->size), header->e_shoff);
    struct pfl_section entry = {0};
    uint64_t count = header->e_shoff != 0;
    size_t names = header->e_shstrndx;
    while (image->sections.count < count && pfl_elf_section(&table, image->form, &entry.header)) {
        if (!image->sections.count) {
            count = header->e_shnum ?: entry.header.sh_size;
            names = names == SHN_XINDEX ? entry.header.sh_link : names;
        }
        if (!pfl_vector_push(&image->sections, entry))
            return -ENOMEM;
    }

    struct pfl_cursor strings = pfl_image_section_bytes(image, names);
    pfl_vector_each (section, &image->sections) {
        struct pfl_cursor name = pfl_cursor_from(strings, section->header.sh_name);
        section->name = pfl_cursor_string(&name);
        bool is_plt =
            pfl_text_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0;
        if (is_plt && (section->header.sh_flags & SHF_EXECINSTR) &&
            !pfl_vector_push(&image->stubs, section->header))
            return -ENOMEM;
    }
    return 0;
}

/* Where an ELF file inside another ends: after its last table, section or segment. */
static size_t extent_of(const struct pfl_image *image, const Elf64_Ehdr *header)
{
    uint64_t end = PFL_MAX(sizeof *header,
                           header->e_shoff + (uint64_t)image->sections.count * header->e_shentsize);
    pfl_vector_each (segment, &image->segments)
        end = PFL_MAX(end, segment->offset + segment->size);
    pfl_vector_each (section, &image->sections)
        if (section->header.sh_type != SHT_NOBITS)
            end = PFL_MAX(end, section->header.sh_offset + section->header.sh_size);
    return (size_t)PFL_MIN(end, image->size);
}

static int read_headers(struct pfl_image *image, bool is_embedded)
{
    struct pfl_cursor file = pfl_cursor_over(image->bytes, image->size);
    Elf64_Ehdr header;
    if (!pfl_elf_header(file, &image->form, &header))
        return -ENOEXEC;
    image->machine = header.e_machine;
    image->word_size = image->form.is_wide ? 8 : 4;
    if (header.e_ident[EI_DATA] == ELFDATA2LSB)
        image->arch = pfl_arch_of_elf(header.e_machine, image->word_size);
    image->entry = pfl_image_function_start(image, header.e_entry);
    int result = read_sections(image, &header);

    /* The section comes first, since a debug file's program headers describe the stripped binary.
     */
    Elf64_Shdr note;
    if (result == 0 && pfl_image_section(image, ".note.gnu.build-id", &note))
        look_for_build_id(image, note.sh_offset, note.sh_size, note.sh_addralign);
    if (result == 0)
        result = read_segments(image, pfl_elf_segments(file, image->form, &header));
    if (is_embedded)
        image->size = extent_of(image, &header);
    return result;
}

/* After a file is truncated its mapping reads as zeros, so the witness must not be zeros. */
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
    if (image) {
        image->references = 1;
        pthread_mutex_init(&image->cache_lock, NULL);
    }
    if (result < 0)
        pfl_image_close(image);
    else
        take_witnesses(image);
    *opened = result < 0 ? NULL : image;
    return result;
}

static int map_file(struct pfl_image *image, int fd, uint64_t offset)
{
    /* This also refuses the files of /proc, which have no size. Reading some of them has effects.
     */
    uint64_t size = (uint64_t)image->status.st_size;
    if (offset >= size)
        return -ENOEXEC;
    uint64_t start = offset & ~((uint64_t)getpagesize() - 1);
    if (size - start > PTRDIFF_MAX)
        return -EFBIG;
    void *mapping = mmap(NULL, (size_t)(size - start), PROT_READ, MAP_PRIVATE, fd, (off_t)start);
    if (mapping == MAP_FAILED)
        return errno == ENOMEM ? -ENOMEM : -ENOEXEC;
    image->mapping = mapping;
    image->mapping_size = (size_t)(size - start);
    image->bytes = (const uint8_t *)mapping + (offset - start);
    image->size = (size_t)(size - offset);
    return 0;
}

int pfl_image_open_at(const char *path, uint64_t offset, struct pfl_image **opened)
{
    struct pfl_image *image = calloc(1, sizeof *image);
    int fd = image ? pfl_file_open_regular(path, &image->status) : -ENOMEM;
    if (fd < 0)
        return finish_opening(image, fd, opened);
    int result = map_file(image, fd, offset);
    image->path = strdup(path);
    if (result == 0)
        result = image->path ? read_headers(image, offset != 0) : -ENOMEM;
    result = finish_opening(image, result, opened);

    /* The witnesses show only a write that comes after they were taken. */
    struct stat now;
    if (result == 0)
        image->is_torn = fstat(fd, &now) == 0 && pfl_image_was_written(image, &now);
    close(fd);
    return result;
}

int pfl_image_open(const char *path, struct pfl_image **image)
{
    return pfl_image_open_at(path, 0, image);
}

int pfl_image_open_memory(const void *bytes, size_t size, struct pfl_image **opened)
{
    struct pfl_image *image = calloc(1, sizeof *image);
    if (image)
        image->copy = malloc(size);
    if (!image || !image->copy)
        return finish_opening(image, -ENOMEM, opened);
    image->bytes = memcpy(image->copy, bytes, size);
    image->size = size;
    return finish_opening(image, read_headers(image, false), opened);
}

struct pfl_image *pfl_image_share(const struct pfl_image *image)
{
    struct pfl_image *shared = (struct pfl_image *)image;
    if (shared)
        __atomic_add_fetch(&shared->references, 1, __ATOMIC_RELAXED);
    return shared;
}

struct pfl_image *pfl_image_open_twin(const struct pfl_image *image)
{
    struct stat now;
    bool was_written = image->path && !image->is_detached && stat(image->path, &now) == 0 &&
                       pfl_image_was_written(image, &now);
    return was_written ? NULL : pfl_image_share(image);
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
    /* Each thread's reads must come before the last one frees the image. */
    if (!image || __atomic_sub_fetch(&image->references, 1, __ATOMIC_ACQ_REL))
        return;
    if (image->mapping)
        munmap(image->mapping, image->mapping_size);
    free(image->copy);
    free(image->path);
    pfl_vector_each (section, &image->sections)
        free(section->cache.inflated);
    pfl_vector_free(&image->sections);
    pfl_vector_free(&image->segments);
    pfl_vector_free(&image->stubs);
    free(image);
}

void pfl_image_release_pages(const struct pfl_image *image)
{
    if (image->mapping)
        madvise(image->mapping, image->mapping_size, MADV_DONTNEED);
}

void pfl_image_detach(struct pfl_image *image)
{
    if (!image->mapping)
        return;
    /* Private memory would be zeroed by pfl_image_release_pages(), which another thread may call.
     */
    size_t size = (size_t)(image->bytes + image->size - (const uint8_t *)image->mapping);
    void *copy =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (copy == MAP_FAILED)
        return;
    memcpy(copy, image->mapping, size);
    image->is_detached =
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, image->mapping) != MAP_FAILED;
    if (!image->is_detached)
        munmap(copy, size);
}

bool pfl_image_address(const struct pfl_image *image, uint64_t offset, uint64_t *address)
{
    if (image->offsets_are_addresses) {
        *address = offset;
        return true;
    }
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

const struct pfl_section *pfl_image_find_section(const struct pfl_image *image, const char *name)
{
    pfl_vector_each (section, &image->sections)
        if (section->header.sh_type != SHT_NOBITS && strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

bool pfl_image_section(const struct pfl_image *image, const char *name, Elf64_Shdr *header)
{
    const struct pfl_section *section = pfl_image_find_section(image, name);
    if (section)
        *header = section->header;
    return section;
}

struct pfl_cursor pfl_image_section_bytes(const struct pfl_image *image, size_t index)
{
    const struct pfl_section *section =
        index < image->sections.count ? &image->sections.items[index] : NULL;
    if (!section || section->header.sh_type == SHT_NOBITS)
        return bytes_at(image, 0, UINT64_MAX);
    return bytes_at(image, section->header.sh_offset, section->header.sh_size);
}

bool pfl_image_in_plt(const struct pfl_image *image, uint64_t address, Elf64_Shdr *header)
{
    pfl_vector_each (section, &image->stubs) {
        if (address - section->sh_addr < section->sh_size) {
            *header = *section;
            return true;
        }
    }
    return false;
}
