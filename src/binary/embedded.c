#include "binary/embedded.h"

#include "base/abi.h"
#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define MARK "!0x"

enum {
    SMALLEST_PAGE = 4096,
    FARTHEST_CODE = 256 << 20, /* from the start of its ELF file */
    ZIP_HEADER_SIZE = 30,
    ZIP_LENGTHS_OFFSET = 26, /* of the name and of the padding, which follow the header */
    LONGEST_ZIP_HEADER = ZIP_HEADER_SIZE + 2 * UINT16_MAX,
};

int pfl_embedded_open(const char *path, struct pfl_image **image)
{
    int result = pfl_image_open(path, image);
    const char *mark = result == -ENOENT ? strstr(path, MARK) : NULL;
    if (!mark)
        return result;
    char *file = strndup(path, (size_t)(mark - path));
    result = file ? pfl_image_open_at(file, strtoull(mark + 1, NULL, 16), image) : -ENOMEM;
    free(file);
    return result;
}

uint64_t pfl_embedded_first_offset(const char *file)
{
    struct pfl_image *image;
    int result = pfl_image_open(file, &image);
    if (result < 0)
        return result == -ENOEXEC ? SMALLEST_PAGE : UINT64_MAX;
    uint64_t end = SMALLEST_PAGE;
    pfl_vector_each (segment, &image->segments)
        end = PFL_MAX(end, segment->offset + segment->size);
    pfl_image_close(image);
    return end;
}

static bool has_code_in(const char *file, uint64_t offset, const struct perflet_mmap *mapping)
{
    struct pfl_image *image;
    if (pfl_image_open_at(file, offset, &image) < 0)
        return false;
    uint64_t start = mapping->pgoff - offset;
    bool has_code = false;
    pfl_vector_each (segment, &image->segments)
        has_code |= segment->executable && start < segment->offset + segment->size &&
                    segment->offset < start + mapping->len;
    pfl_image_close(image);
    return has_code;
}

/* A zip member's header ends where its data begins. Appends a slash and the last part of its name.
 */
static void add_zip_name(int fd, struct pfl_inner_file *found)
{
    const struct pfl_elf_form little_endian = {.is_swapped = PFL_BIG_ENDIAN};
    size_t size = (size_t)PFL_MIN(found->offset, LONGEST_ZIP_HEADER);
    char *bytes = malloc(size);
    bool is_read = bytes && pread(fd, bytes, size, (off_t)(found->offset - size)) == (ssize_t)size;
    for (size_t back = ZIP_HEADER_SIZE; is_read && back <= size; back++) {
        char *header = bytes + size - back;
        if (memcmp(header, "PK\3\4", 4) != 0)
            continue;
        struct pfl_cursor in = pfl_cursor_from(pfl_cursor_over(header, back), ZIP_LENGTHS_OFFSET);
        size_t length = (size_t)pfl_elf_number(&in, little_endian, 2);
        if (length && ZIP_HEADER_SIZE + length + pfl_elf_number(&in, little_endian, 2) == back) {
            const char *name = header + ZIP_HEADER_SIZE;
            const char *slash = memrchr(name, '/', length);
            size_t skipped = slash ? (size_t)(slash + 1 - name) : 0;
            size_t used = strlen(found->suffix);
            snprintf(found->suffix + used, sizeof found->suffix - used, "/%.*s",
                     (int)(length - skipped), name + skipped);
            break;
        }
    }
    free(bytes);
}

/* The file must start on a page, or its segments could not be mapped. */
bool pfl_embedded_find(const char *file, uint64_t first, const struct perflet_mmap *mapping,
                       struct pfl_inner_file *found)
{
    struct stat status;
    int fd = pfl_file_open_regular(file, &status);
    if (fd < 0)
        return false;
    bool is_found = false;
    for (uint64_t at = mapping->pgoff; !is_found && at >= first && at < (uint64_t)status.st_size &&
                                       mapping->pgoff - at <= FARTHEST_CODE;
         at -= SMALLEST_PAGE) {
        char magic[SELFMAG];
        found->offset = at;
        is_found = pread(fd, magic, sizeof magic, (off_t)at) == sizeof magic &&
                   memcmp(magic, ELFMAG, sizeof magic) == 0 && has_code_in(file, at, mapping);
    }
    if (is_found) {
        snprintf(found->suffix, sizeof found->suffix, MARK "%" PRIx64, found->offset);
        add_zip_name(fd, found);
    }
    close(fd);
    return is_found;
}
