#include <perflet/symbolizer.h>

#include "base/error.h"
#include "base/options.h"
#include "names/cache.h"
#include "tracker/procfs.h"
#include "tracker/space.h"

#include <unistd.h>

struct perflet_symbolizer {
    struct pfl_binaries binaries;
    struct pfl_space *space;
    struct pfl_kernel kernel;
    struct pfl_name_cache names;
    struct pfl_notices notices;
    bool is_of_file;
};

static int add_mapping(void *context, const struct perflet_record *record)
{
    struct perflet_symbolizer *symbolizer = context;
    struct perflet_mmap mapping = record->mmap;
    struct pfl_binary *binary = pfl_binaries_capture(&symbolizer->binaries, &mapping, 0);
    return binary ? pfl_space_map(symbolizer->space, &mapping, binary) : -ENOMEM;
}

static bool is_debug_file(const struct pfl_image *image)
{
    pfl_vector_each (section, &image->sections)
        if (section->header.sh_flags & SHF_EXECINSTR)
            return section->header.sh_type == SHT_NOBITS;
    return false;
}

static int map_range(struct perflet_symbolizer *symbolizer, struct pfl_binary *binary,
                     uint64_t address, uint64_t size, uint64_t offset)
{
    return pfl_space_map(symbolizer->space,
                         &(struct perflet_mmap){.addr = address, .len = size, .pgoff = offset},
                         binary);
}

static int map_file(struct perflet_symbolizer *symbolizer, struct pfl_binary *binary)
{
    struct pfl_image *image = binary->image;
    int result = 0;
    image->offsets_are_addresses = is_debug_file(image);
    pfl_vector_each (section, &image->sections) {
        const Elf64_Shdr *header = &section->header;
        if (result == 0 && image->offsets_are_addresses && (header->sh_flags & SHF_EXECINSTR))
            result =
                map_range(symbolizer, binary, header->sh_addr, header->sh_size, header->sh_addr);
    }
    pfl_vector_each (segment, &image->segments)
        if (result == 0 && !image->offsets_are_addresses)
            result =
                map_range(symbolizer, binary, segment->address, segment->size, segment->offset);
    return result;
}

static int load_file(struct perflet_symbolizer *symbolizer, const char *path,
                     struct perflet_error *error)
{
    char *absolute = realpath(path, NULL);
    if (!absolute)
        return pfl_fail_errno(error, "cannot read %s", path);
    struct pfl_binary *binary = pfl_binaries_get(&symbolizer->binaries, absolute, NULL);
    free(absolute);
    if (!binary)
        return pfl_fail_memory(error);
    if (!pfl_binary_image(binary))
        return pfl_fail(error, binary->failure, "cannot read %s: %s", path,
                        binary->failure == ENOEXEC  ? "it is not an ELF file"
                        : binary->failure == ENODEV ? "it is not a regular file"
                                                    : strerror(binary->failure));

    symbolizer->is_of_file = true;
    return map_file(symbolizer, binary) < 0 ? pfl_fail_memory(error) : 0;
}

static int load_mappings(struct perflet_symbolizer *symbolizer,
                         const struct perflet_symbolizer_options *given,
                         struct perflet_error *error)
{
    struct perflet_symbolizer_options options;
    int result = pfl_options_copy(&options, sizeof options, given, error);
    if (result < 0)
        return result;
    symbolizer->names.kernel = &symbolizer->kernel;
    symbolizer->space = pfl_space_create(NULL);
    if (!symbolizer->space ||
        pfl_binaries_set_debug_directories(&symbolizer->binaries, options.debug_directories) < 0)
        return pfl_fail_memory(error);
    pfl_binaries_set_progress(&symbolizer->binaries, options.progress, options.context);

    if (options.path)
        return load_file(symbolizer, options.path, error);

    pid_t pid = options.pid ? options.pid : getpid();
    result = pfl_procfs_mappings(pid, add_mapping, symbolizer);
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot read the mappings of process %d", pid);
    return result;
}

int perflet_symbolizer_open(const struct perflet_symbolizer_options *options,
                            struct perflet_symbolizer **opened, struct perflet_error *error)
{
    struct perflet_symbolizer *symbolizer = calloc(1, sizeof *symbolizer);
    int result = symbolizer ? load_mappings(symbolizer, options, error) : pfl_fail_memory(error);
    if (result < 0)
        perflet_symbolizer_close(symbolizer);
    *opened = result < 0 ? NULL : symbolizer;
    return result;
}

void perflet_symbolizer_close(struct perflet_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    pfl_name_cache_free(&symbolizer->names);
    pfl_space_release(symbolizer->space);
    pfl_binaries_free(&symbolizer->binaries);
    pfl_notices_free(&symbolizer->notices);
    free(symbolizer);
}

int perflet_symbolizer_lookup(struct perflet_symbolizer *symbolizer, uint64_t address,
                              const struct perflet_frame **frame, struct perflet_error *error)
{
    /* On 64-bit machines the upper half of all addresses is the kernel's. */
    const struct pfl_mapping *mapping = pfl_space_find(symbolizer->space, address);
    const char *elsewhere =
        address >> 63 && !symbolizer->is_of_file ? PFL_KERNEL_PATH : PFL_UNKNOWN_PATH;
    struct pfl_binary *binary =
        mapping ? mapping->binary : pfl_binaries_get(&symbolizer->binaries, elsewhere, NULL);
    if (binary && binary->kind == PFL_BINARY_KERNEL && !symbolizer->kernel.text)
        symbolizer->kernel.text = pfl_kallsyms_start().address;
    uint64_t offset = address - (mapping ? mapping->bias : 0);
    const struct perflet_frame *found =
        binary ? pfl_name_cache_look_up(&symbolizer->names, binary, offset) : NULL;
    if (!found)
        return pfl_fail_memory(error);
    pfl_name_cache_explain_binary(&symbolizer->names, binary, &symbolizer->notices);
    *frame = found;
    return 0;
}

const char *perflet_symbolizer_notice(const struct perflet_symbolizer *symbolizer, size_t index)
{
    return pfl_notices_get(&symbolizer->notices, index);
}
