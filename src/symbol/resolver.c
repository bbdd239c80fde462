#include "symbol/resolver.h"

#include "base/file.h"
#include "base/text.h"
#include "binary/debug_file.h"
#include "symbol/demangle.h"
#include "symbol/kallsyms.h"
#include "symbol/plt.h"
#include "symbol/source.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

struct pfl_resolver {
    struct pfl_names *names;
    const struct pfl_image *image;
    struct pfl_image *debug_file;
    struct pfl_buffer kallsyms;
    struct pfl_symbols symbols;
    struct pfl_source *source;
    struct pfl_map demangled; /* by the place of the symbol's name */
    pfl_frame_list frames;
};

static int load_kernel(struct pfl_resolver *resolver, uint64_t recorded_text,
                       struct pfl_notices *notices)
{
    uint64_t text = pfl_kallsyms_text_address();
    if (!text || text != recorded_text) {
        pfl_notices_add(notices, "kernel frames have no names: %s",
                        text && recorded_text
                            ? "they are from another machine or boot"
                            : "/proc/kallsyms hides addresses (see kernel.kptr_restrict)");
        return 0;
    }
    int result = pfl_file_read("/proc/kallsyms", &resolver->kallsyms);
    if (result < 0)
        return result == -ENOMEM ? result : 0;
    return pfl_kallsyms_parse((char *)resolver->kallsyms.bytes, &resolver->symbols);
}

static int load_image(struct pfl_resolver *resolver, const char *debug_directories,
                      struct pfl_notices *notices)
{
    struct pfl_binary *binary = resolver->names->binary;
    struct pfl_pool *strings = &resolver->names->strings;
    pfl_binary_check(binary);
    const struct pfl_image *image = resolver->image = pfl_binary_image(binary);
    if (!image) {
        if (binary->failure)
            pfl_notices_add(notices, "%s has no names: %s", binary->path,
                            binary->failure == ESTALE ? "it has changed since it ran"
                                                      : strerror(binary->failure));
        return 0;
    }

    int result = pfl_symbols_add_image(&resolver->symbols, image);
    if (result == 0)
        result = pfl_source_open(image, strings, &resolver->source);
    if (result == 0 && !resolver->source)
        resolver->debug_file = pfl_debug_file_find(image, binary->path, debug_directories, notices);
    if (resolver->debug_file) {
        result = pfl_symbols_add_image(&resolver->symbols, resolver->debug_file);
        if (result == 0)
            result = pfl_source_open(resolver->debug_file, strings, &resolver->source);
    }
    pfl_symbols_sort(&resolver->symbols);
    return result;
}

int pfl_resolver_open(struct pfl_names *names, const struct pfl_resolver_options *options,
                      struct pfl_notices *notices, struct pfl_resolver **opened)
{
    struct pfl_resolver *resolver = calloc(1, sizeof *resolver);
    int result = -ENOMEM;
    if (resolver) {
        resolver->names = names;
        result = names->binary->kind == PFL_BINARY_KERNEL
                     ? load_kernel(resolver, options->kernel_text, notices)
                     : load_image(resolver, options->debug_directories, notices);
    }
    if (result < 0)
        pfl_resolver_close(resolver);
    *opened = result < 0 ? NULL : resolver;
    return result;
}

void pfl_resolver_close(struct pfl_resolver *resolver)
{
    if (!resolver)
        return;
    pfl_source_close(resolver->source);
    if (resolver->image)
        pfl_image_release_pages(resolver->image);
    pfl_image_close(resolver->debug_file);
    pfl_symbols_free(&resolver->symbols);
    pfl_buffer_free(&resolver->kallsyms);
    pfl_map_free(&resolver->demangled);
    pfl_vector_free(&resolver->frames);
    free(resolver);
}

static const char *demangle_once(struct pfl_resolver *resolver, const char *symbol)
{
    const char *name = pfl_map_get_pointer(&resolver->demangled, (uintptr_t)symbol);
    if (!name && (name = pfl_demangle(&resolver->names->strings, symbol)))
        pfl_map_set_pointer(&resolver->demangled, (uintptr_t)symbol, name);
    return name;
}

static const char *concatenate(struct pfl_resolver *resolver, const char *name, const char *suffix)
{
    char *text;
    if (asprintf(&text, "%s%s", name, suffix) < 0)
        return NULL;
    name = pfl_pool_string(&resolver->names->strings, text);
    free(text);
    return name;
}

/* Where the unwind table shows the function, its start stands for all of it, so samples add up. */
static const char *name_by_offset(struct pfl_resolver *resolver, uint64_t offset)
{
    const struct pfl_binary *binary = resolver->names->binary;
    uint64_t address;
    struct pfl_fde fde;
    if (resolver->image && pfl_image_address(resolver->image, offset, &address) &&
        pfl_frames_find(&binary->frames, address, &fde))
        offset -= address - fde.start;
    char suffix[24];
    snprintf(suffix, sizeof suffix, "+0x%" PRIx64, offset);
    return concatenate(resolver, pfl_text_base_name(binary->path), suffix);
}

int pfl_resolver_resolve(struct pfl_resolver *resolver, uint64_t offset)
{
    const struct pfl_image *image = resolver->image;
    const struct pfl_frames *table = image ? &resolver->names->binary->frames : NULL;
    uint64_t address = offset;
    const char *symbol = NULL;
    const char *stub = NULL;

    resolver->frames.count = 0;
    if (!image || pfl_image_address(image, offset, &address)) {
        stub = image ? pfl_plt_target(image, &resolver->symbols, address) : NULL;
        symbol = stub ? stub : pfl_symbols_find(&resolver->symbols, table, address);
        if (resolver->source &&
            pfl_source_find(resolver->source, address, !symbol, &resolver->frames) < 0)
            return -ENOMEM;
    }
    if (!resolver->frames.count && !pfl_vector_push(&resolver->frames, (struct perflet_frame){0}))
        return -ENOMEM;

    /* The symbol wins over DWARF, which has glibc's inner names such as __GI___libc_malloc. */
    struct perflet_frame *outermost = &resolver->frames.items[resolver->frames.count - 1];
    if (symbol) {
        outermost->function = demangle_once(resolver, symbol);
        if (stub && outermost->function)
            outermost->function = concatenate(resolver, outermost->function, "@plt");
    } else if (!outermost->function) {
        outermost->function = name_by_offset(resolver, offset);
        outermost->flags = PERFLET_FRAME_UNNAMED;
    }
    if (!outermost->function)
        return -ENOMEM;
    return pfl_names_add(resolver->names, offset, resolver->frames.items, resolver->frames.count);
}
