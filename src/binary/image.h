/* An ELF file, mapped. It holds no descriptor, and stays readable if the file is deleted. */
#ifndef PFL_BINARY_IMAGE_H
#define PFL_BINARY_IMAGE_H

#include "arch/arch.h"
#include "base/vector.h"

#include <gelf.h>
#include <perflet/record.h>
#include <sys/stat.h>

struct pfl_segment {
    uint64_t address, offset, size; /* of the part that is in the file */
    bool executable;
};

/* Addresses here are the file's own, before any relocation. */
struct pfl_image {
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
    const struct pfl_arch *arch; /* or NULL */
    unsigned machine;            /* EM_X86_64 and so on */
    unsigned word_size;
    uint64_t entry;
    uint64_t frame_index;          /* the address of .eh_frame_hdr, or 0 */
    struct pfl_segment exceptions; /* .ARM.exidx, or empty */
    struct pfl_segment dynamic;
    struct perflet_bytes build_id;
    PFL_VECTOR(struct pfl_segment) segments;
    PFL_VECTOR(GElf_Shdr) stubs; /* the sections of the PLT */
    bool is_detached;
    struct stat status; /* when it was opened */
    char *path;         /* from which, or NULL */
    void *copy;         /* the bytes, if they came from memory */
    uint64_t load_bias; /* what the loader has added to addresses in that copy */
    PFL_VECTOR(void *) inflated;
    struct pfl_witness {
        size_t offset;
        uint8_t bytes[16];
    } witnesses[2]; /* of how it ended, and of its build id */
};

/* These return 0 or a negative errno; -ENOEXEC for anything but ELF. */
int pfl_image_open(const char *path, struct pfl_image **image);
int pfl_image_open_memory(const void *bytes, size_t size, struct pfl_image **image);
void pfl_image_close(struct pfl_image *image);

/* The same file again, for another thread; NULL if its path no longer leads to it. */
struct pfl_image *pfl_image_open_twin(const struct pfl_image *image);

/* Whether `now` is the status of the same file, with other contents. */
bool pfl_image_was_written(const struct pfl_image *image, const struct stat *now);

/* False once the file was cut short, or overwritten by another build. It makes no system call. */
static inline bool pfl_image_is_intact(const struct pfl_image *image)
{
    for (size_t i = 0; image && i < PFL_COUNT(image->witnesses); i++) {
        const struct pfl_witness *witness = &image->witnesses[i];
        if (memcmp(image->bytes + witness->offset, witness->bytes, sizeof witness->bytes) != 0)
            return false;
    }
    return true;
}

/* Puts a copy in the place of a file's mapping, so that writing to the file changes nothing. */
void pfl_image_detach(struct pfl_image *image);

/* Lets go of the pages read so far. They come back from the file when they are next touched. */
void pfl_image_release_pages(const struct pfl_image *image);

/* A pointer to a Thumb function has its lowest bit set. */
static inline uint64_t pfl_image_function_start(const struct pfl_image *image, uint64_t pointer)
{
    return image->arch == &pfl_arch_arm ? pointer & ~UINT64_C(1) : pointer;
}

/* False if the offset is in no segment. */
bool pfl_image_address(const struct pfl_image *image, uint64_t offset, uint64_t *address);
const struct pfl_segment *pfl_image_segment(const struct pfl_image *image, uint64_t address);

/* From `address` to the end of its segment; empty and failed if there is none. */
struct pfl_cursor pfl_image_bytes(const struct pfl_image *image, uint64_t address);

/* Empty unless `address` is in an executable segment or at its end. */
struct pfl_code pfl_image_code(const struct pfl_image *image, uint64_t address);

/* The section after `previous` (NULL: the first) with its header and name, or NULL at the end. */
Elf_Scn *pfl_image_next_section(const struct pfl_image *image, Elf_Scn *previous, GElf_Shdr *header,
                                const char **name);

/* The section of that name, if it has bytes in the file. */
Elf_Scn *pfl_image_section(const struct pfl_image *image, const char *name, GElf_Shdr *header);

/* Whether `address` is in a section of PLT stubs, whose header is then stored. */
bool pfl_image_in_plt(const struct pfl_image *image, uint64_t address, GElf_Shdr *header);

/* Finds the GNU build id among ELF notes; the size is 0 if there is none. */
struct perflet_bytes pfl_notes_build_id(struct pfl_cursor notes, uint64_t alignment);

#endif
