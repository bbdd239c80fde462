#include "binary/memory_image.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    HEADERS_SIZE = 4096,
    LARGEST_IMAGE = 512 << 20,
    MOST_GAP_PAGES = 16, /* that a linker leaves before the code, in memory but not in the file */
};

static bool copy_from(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size};
    struct iovec remote = {(void *)(uintptr_t)address, size};
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

struct program_headers {
    struct pfl_cursor table;
    struct pfl_elf_form form;
};

/* The size of the file up to its last segment, or 0 unless it would be mapped like this. */
static uint64_t measure(struct program_headers headers, const struct perflet_mmap *mapping,
                        uint64_t base, uint64_t *bias)
{
    uint64_t size = 0;
    bool fits = false;
    for (Elf64_Phdr segment; pfl_elf_segment(&headers.table, headers.form, &segment);) {
        if (segment.p_type != PT_LOAD)
            continue;
        if (segment.p_offset > LARGEST_IMAGE || segment.p_filesz > LARGEST_IMAGE - segment.p_offset)
            return 0;
        if (!size)
            *bias = base - segment.p_vaddr + segment.p_offset;
        size = PFL_MAX(size, segment.p_offset + segment.p_filesz);
        fits |= (segment.p_flags & PF_X) &&
                *bias + segment.p_vaddr - segment.p_offset == mapping->addr - mapping->pgoff;
    }
    return fits && size >= sizeof(Elf64_Ehdr) ? size : 0;
}

static void forget_sections(uint8_t *file)
{
    Elf64_Ehdr *wide = (Elf64_Ehdr *)file;
    Elf32_Ehdr *narrow = (Elf32_Ehdr *)file;
    if (file[EI_CLASS] == ELFCLASS64)
        wide->e_shoff = wide->e_shnum = wide->e_shstrndx = 0;
    else
        narrow->e_shoff = narrow->e_shnum = narrow->e_shstrndx = 0;
}

static int copy_segments(struct program_headers headers, const struct perflet_mmap *mapping,
                         uint64_t base, struct pfl_image **image)
{
    uint64_t bias = 0;
    size_t size = (size_t)measure(headers, mapping, base, &bias);
    uint8_t *file = size ? calloc(1, size) : NULL;
    if (!file)
        return size ? -ENOMEM : -ENOEXEC;

    int result = 0;
    for (Elf64_Phdr segment;
         result == 0 && pfl_elf_segment(&headers.table, headers.form, &segment);)
        if (segment.p_type == PT_LOAD &&
            !copy_from((pid_t)mapping->tid, bias + segment.p_vaddr, file + segment.p_offset,
                       (size_t)segment.p_filesz))
            result = -EFAULT;
    forget_sections(file);
    if (result == 0)
        result = pfl_image_open_memory(file, size, image);
    if (result == 0) {
        (*image)->load_bias = bias;
        (*image)->mapped_inode = mapping->ino;
    }
    free(file);
    return result;
}

static int copy_whole(const struct perflet_mmap *mapping, struct pfl_image **image)
{
    size_t size = (size_t)PFL_MIN(mapping->len, LARGEST_IMAGE);
    void *bytes = malloc(size);
    int result = !bytes                                                       ? -ENOMEM
                 : copy_from((pid_t)mapping->tid, mapping->addr, bytes, size) ? 0
                                                                              : -EFAULT;
    if (result == 0)
        result = pfl_image_open_memory(bytes, size, image);
    free(bytes);
    return result;
}

int pfl_loaded_open(const struct perflet_mmap *mapping, struct pfl_image **image)
{
    *image = NULL;
    if (strcmp(mapping->filename, "[vdso]") == 0)
        return copy_whole(mapping, image);

    int result = -ENOEXEC;
    for (uint64_t gap = 0; result == -ENOEXEC && gap <= MOST_GAP_PAGES; gap++) {
        uint8_t bytes[HEADERS_SIZE];
        uint64_t base = mapping->addr - mapping->pgoff - gap * (uint64_t)getpagesize();
        struct pfl_cursor file = pfl_cursor_over(bytes, sizeof bytes);
        struct program_headers headers;
        Elf64_Ehdr header;
        if (!copy_from((pid_t)mapping->tid, base, bytes, sizeof bytes) ||
            !pfl_elf_header(file, &headers.form, &header))
            continue;
        headers.table = pfl_elf_segments(file, headers.form, &header);
        result = copy_segments(headers, mapping, base, image);
    }
    return result;
}

bool pfl_loaded_is_copy_of(const struct pfl_image *copy, const struct pfl_image *file)
{
    if (copy->build_id.size ||
        file->build_id.size) /* a probe or a debugger may have changed the code */
        return copy->build_id.size == file->build_id.size &&
               memcmp(copy->build_id.data, file->build_id.data, (size_t)copy->build_id.size) == 0;
    bool is_same = copy->segments.count == file->segments.count;
    for (size_t i = 0; is_same && i < copy->segments.count; i++) {
        const struct pfl_segment *ours = &copy->segments.items[i];
        const struct pfl_segment *theirs = &file->segments.items[i];
        /* The copy's ELF header was changed, and may be in the segment of the code. */
        uint64_t start = PFL_MIN(ours->offset ? 0 : sizeof(Elf64_Ehdr), ours->size);
        is_same = ours->offset == theirs->offset && ours->size == theirs->size &&
                  (!ours->executable ||
                   memcmp(copy->bytes + ours->offset + start, file->bytes + ours->offset + start,
                          (size_t)(ours->size - start)) == 0);
    }
    return is_same;
}

int pfl_loaded_open_own_vdso(struct pfl_image **image)
{
#if UINTPTR_MAX > UINT32_MAX
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
#else
    const Elf32_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
#endif
    if (!header)
        return -ENOENT;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return pfl_image_open_memory(header, size, image);
}
