/*
 * An ELF file, mapped or copied. It holds no descriptor, and stays readable if the file is deleted.
 * Its contents do not change once it is open, so any number of threads may read it.
 */
#ifndef PFL_BINARY_IMAGE_H
#define PFL_BINARY_IMAGE_H

#include "arch/arch.h"
#include "base/vector.h"
#include "binary/elf_reader.h"

#include <perflet/record.h>
#include <pthread.h>
#include <sys/stat.h>

struct pfl_segment {
    uint64_t address, offset, size; /* of the part that is in the file */
    bool executable;
};

struct pfl_section_contents {
    struct pfl_cursor bytes;
    void *inflated; /* the memory that holds them, if the section is compressed */
    unsigned compression;
};

struct pfl_section {
    Elf64_Shdr header;
    const char *name;
    struct pfl_section_contents cache; /* of pfl_section_named() */
};

/* Addresses here are the file's own, before any relocation. */
struct pfl_image {
    const uint8_t *bytes;
    size_t size;
    struct pfl_elf_form form;
    const struct pfl_arch *arch; /* or NULL */
    unsigned machine;            /* EM_X86_64 and so on */
    unsigned word_size;
    uint64_t entry;
    uint64_t frame_index;          /* the address of .eh_frame_hdr, or 0 */
    struct pfl_segment exceptions; /* .ARM.exidx, or empty */
    struct pfl_segment dynamic;
    struct perflet_bytes build_id;
    PFL_VECTOR(struct pfl_segment) segments;
    PFL_VECTOR(struct pfl_section) sections; /* by their index in the file */
    PFL_VECTOR(Elf64_Shdr) stubs;            /* the sections of the PLT */

    pthread_mutex_t cache_lock; /* guards the sections' caches */
    unsigned references;
    void *mapping; /* starts at the page that holds `bytes`; NULL for a copy */
    size_t mapping_size;
    bool is_detached;
    bool is_torn;          /* it was written while it was being opened */
    struct stat status;    /* of the file, when it was opened */
    char *path;            /* of the file, or NULL */
    void *copy;            /* the bytes, if they came from memory */
    uint64_t mapped_inode; /* the inode in a mapping that has this code, if that is another; or 0 */
    /* For a debug file, whose code has no bytes and so no offsets. Set it before the first use. */
    bool offsets_are_addresses;
    uint64_t load_bias; /* what the loader has added to addresses in that copy */
    struct pfl_witness {
        size_t offset;
        uint8_t bytes[16];
    } witnesses[2]; /* copies of the file's last bytes and of its build id, to detect a change */
};

/* These return 0 or a negative errno; -ENOEXEC for anything but ELF. */
int pfl_image_open(const char *path, struct pfl_image **image);
int pfl_image_open_memory(const void *bytes, size_t size, struct pfl_image **image);

/*
 * Likewise an ELF file that starts at `offset` in another, such as a library in a zip archive. The
 * image's own offsets count from there, and its size is as far as its headers reach.
 */
int pfl_image_open_at(const char *path, uint64_t offset, struct pfl_image **image);

/* Drops a reference. It takes NULL. */
void pfl_image_close(struct pfl_image *image);

/* Another reference, which any thread may use and close. It takes NULL. */
struct pfl_image *pfl_image_share(const struct pfl_image *image);

/* The same, but NULL if the mapped file has been written to since it was opened. */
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
    return !image || !image->is_torn;
}

/* Replaces the file's mapping by a copy, so that writing to the file changes nothing. */
void pfl_image_detach(struct pfl_image *image);

/* Drops the pages read so far from memory. They are read again when they are next touched. */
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

/* The section of that name, if it has bytes in the file; else NULL. */
const struct pfl_section *pfl_image_find_section(const struct pfl_image *image, const char *name);

/* Likewise, but stores its header. */
bool pfl_image_section(const struct pfl_image *image, const char *name, Elf64_Shdr *header);

/* A section's bytes as they are stored. Empty and failed if the file lacks them. */
struct pfl_cursor pfl_image_section_bytes(const struct pfl_image *image, size_t index);

/* Whether `address` is in a section of PLT stubs, whose header is then stored. */
bool pfl_image_in_plt(const struct pfl_image *image, uint64_t address, Elf64_Shdr *header);

/* Finds the GNU build id among ELF notes of native byte order; its size is 0 if there is none. */
struct perflet_bytes pfl_notes_build_id(struct pfl_cursor notes, uint64_t alignment);

#endif
