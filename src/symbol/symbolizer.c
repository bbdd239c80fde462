#include <perflet/symbolizer.h>

#include "base/error.h"
#include "base/options.h"
#include "process/procfs.h"
#include "process/space.h"
#include "symbol/kallsyms.h"
#include "symbol/resolver.h"

#include <unistd.h>

struct perflet_symbolizer {
    struct pfl_binaries binaries;
    struct pfl_space *space;
    struct pfl_name_set names;
    struct pfl_map resolvers; /* by the index of the binary */
    struct pfl_notices notices;
    bool is_of_file;
};

static int add_mapping(void *context, const struct perflet_record *record)
{
    struct perflet_symbolizer *symbolizer = context;
    struct perflet_mmap mapping = record->mmap;
    struct pfl_binary *binary = pfl_binaries_capture(&symbolizer->binaries, &mapping);
    return binary ? pfl_space_map(symbolizer->space, &mapping, binary) : -ENOMEM;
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
    pfl_vector_each (segment, &binary->image->segments) {
        struct perflet_mmap mapping = {
            .addr = segment->address, .len = segment->size, .pgoff = segment->offset};
        if (pfl_space_map(symbolizer->space, &mapping, binary) < 0)
            return pfl_fail_memory(error);
    }
    return 0;
}

static int load_mappings(struct perflet_symbolizer *symbolizer,
                         const struct perflet_symbolizer_options *given,
                         struct perflet_error *error)
{
    struct perflet_symbolizer_options options;
    int result = pfl_options_copy(&options, sizeof options, given, error);
    if (result < 0)
        return result;
    symbolizer->space = pfl_space_create(NULL);
    if (!symbolizer->space ||
        pfl_binaries_set_debug_directories(&symbolizer->binaries, options.debug_directories) < 0)
        return pfl_fail_memory(error);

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
    for (size_t i = 0; i < symbolizer->binaries.list.count; i++)
        pfl_resolver_close(pfl_map_get_pointer(&symbolizer->resolvers, i));
    pfl_map_free(&symbolizer->resolvers);
    pfl_name_set_free(&symbolizer->names);
    pfl_space_release(symbolizer->space);
    pfl_binaries_free(&symbolizer->binaries);
    pfl_notices_free(&symbolizer->notices);
    free(symbolizer);
}

static int resolve(struct perflet_symbolizer *symbolizer, struct pfl_names *names, uint64_t offset)
{
    struct pfl_resolver *resolver =
        pfl_map_get_pointer(&symbolizer->resolvers, names->binary->index);
    if (!resolver) {
        struct pfl_resolver_options options = {
            .kernel_text =
                names->binary->kind == PFL_BINARY_KERNEL ? pfl_kallsyms_start().address : 0,
        };
        if (pfl_resolver_open(names, &options, &symbolizer->notices, &resolver) < 0 ||
            !pfl_map_set_pointer(&symbolizer->resolvers, names->binary->index, resolver)) {
            pfl_resolver_close(resolver);
            return -ENOMEM;
        }
    }
    return pfl_resolver_resolve(resolver, offset);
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
    struct pfl_names *names = binary ? pfl_name_set_get(&symbolizer->names, binary) : NULL;
    uint64_t offset = address - (mapping ? mapping->bias : 0);

    if (!names || (!pfl_names_find(names, offset) && resolve(symbolizer, names, offset) < 0))
        return pfl_fail_memory(error);
    *frame = pfl_names_find(names, offset);
    return 0;
}

const char *perflet_symbolizer_notice(const struct perflet_symbolizer *symbolizer, size_t index)
{
    return pfl_notices_get(&symbolizer->notices, index);
}
