#include "tracker/moved_code.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PROBES = 4,
    PROBE_SIZE = 64,
};

bool pfl_moved_code_may_be_in(const struct pfl_binary *binary, bool is_live)
{
    if (binary->kind == PFL_BINARY_FILE)
        return is_live && !binary->image;
    return strcmp(binary->path, PFL_ANONYMOUS_PATH) == 0;
}

static bool is_blank(const uint8_t *bytes, size_t size)
{
    return memcmp(bytes, bytes + 1, size - 1) == 0;
}

enum pfl_code_match pfl_moved_code_compare(const struct perflet_mmap *mapping,
                                           const struct pfl_mapping *original)
{
    const struct pfl_image *image = original->binary->image;
    uint64_t start = PFL_MAX(mapping->addr, original->start) - original->bias;
    uint64_t end = PFL_MIN(mapping->addr + mapping->len, original->end) - original->bias;
    end = PFL_MIN(end, image ? image->size : 0);

    /* Padding matches any fresh memory, so it does not count. */
    bool has_matched = false;
    for (uint64_t i = 0; start + PROBE_SIZE <= end && i < PROBES; i++) {
        uint64_t offset = start + (end - PROBE_SIZE - start) * i / PROBES;
        uint8_t bytes[PROBE_SIZE];
        struct iovec remote = {(void *)(uintptr_t)(offset + original->bias), sizeof bytes};
        if (process_vm_readv((pid_t)mapping->tid, &(struct iovec){bytes, sizeof bytes}, 1, &remote,
                             1, 0) != sizeof bytes)
            return errno == EFAULT ? PFL_CODE_DIFFERS : PFL_CODE_UNREADABLE;
        if (memcmp(bytes, image->bytes + offset, sizeof bytes) != 0)
            return PFL_CODE_DIFFERS;
        has_matched |= !is_blank(bytes, sizeof bytes);
    }
    return has_matched ? PFL_CODE_MATCHES : PFL_CODE_DIFFERS;
}

bool pfl_moved_code_locate(const struct perflet_mmap *mapping, const struct perflet_mmap *neighbour,
                           struct pfl_binary *binary, struct pfl_mapping *original)
{
    const struct pfl_image *image = binary->image;
    uint64_t page = (uint64_t)getpagesize();
    if (!image)
        return false;

    /* Segments may share a page of the file, so each that the neighbour could be is tried. */
    pfl_vector_each (mapped, &image->segments) {
        if (neighbour->pgoff + page <= mapped->offset ||
            neighbour->pgoff >= mapped->offset + mapped->size)
            continue;
        uint64_t load_bias = neighbour->addr - neighbour->pgoff + mapped->offset - mapped->address;
        pfl_vector_each (code, &image->segments) {
            uint64_t start = load_bias + code->address;
            *original =
                (struct pfl_mapping){start & ~(page - 1), pfl_align(start + code->size, page),
                                     start - code->offset, binary};
            if (code->executable && original->start < mapping->addr + mapping->len &&
                original->end > mapping->addr)
                return true;
        }
    }
    return false;
}

void pfl_moved_code_restore(struct perflet_mmap *mapping, const struct pfl_mapping *original)
{
    const struct pfl_identity *identity = &original->binary->identity;
    uint64_t end = PFL_MIN(mapping->addr + mapping->len, original->end);
    mapping->addr = PFL_MAX(mapping->addr, original->start);
    mapping->len = end - mapping->addr;
    mapping->pgoff = mapping->addr - original->bias;
    mapping->filename = original->binary->path;
    mapping->ino = identity->inode;
    mapping->ino_generation = identity->generation;
    mapping->build_id = pfl_identity_build_id(identity);
}
