#include "symbol/resolver.h"

#include "base/text.h"
#include "binary/sections.h"
#include "symbol/demangle.h"
#include "symbol/kallsyms.h"
#include "symbol/plt.h"
#include "symbol/source.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    DEEPEST_INLINING = 256,
    PLT_STUB_SIZE = 16, /* mostly */
};

struct pfl_resolver {
    struct pfl_names *names;
    const struct pfl_image *image;
    struct pfl_image *twin, *debug_file, *mini_debug;
    const struct pfl_image *unread_dwarf; /* holds the source, which is not open yet */
    struct pfl_resolver_options options;
    struct pfl_notices *notices;
    struct pfl_buffer kallsyms;
    struct pfl_symbols symbols;
    struct pfl_source *source;
    struct pfl_map demangled; /* by the place of the symbol's name */
    pfl_frame_list frames;
    bool has_changed; /* one of its files, while it was open */
};

const bool pfl_resolver_reads_files = true;

static int open_source(struct pfl_resolver *resolver)
{
    const struct pfl_image *image = resolver->unread_dwarf;
    resolver->unread_dwarf = NULL;
    return pfl_source_open(image, resolver->names->binary->paths, !resolver->options.skips_lines,
                           &resolver->names->strings, resolver->notices, &resolver->source);
}

static int load_debug_file(struct pfl_resolver *resolver)
{
    const struct pfl_binary *binary = resolver->names->binary;
    resolver->unread_dwarf = resolver->debug_file =
        pfl_debug_file_find(resolver->image, binary->path, binary->paths, resolver->notices);
    if (resolver->debug_file)
        return pfl_symbols_add_image(&resolver->symbols, resolver->debug_file);
    int result = pfl_section_open_mini_debug(resolver->image, &resolver->mini_debug);
    char reason[96];
    if (result < 0 && result != -ENOENT)
        pfl_notices_add(resolver->notices, "the MiniDebugInfo of %s %s", binary->path,
                        pfl_section_explain(NULL, result, reason));
    return result == 0 ? pfl_symbols_add_image(&resolver->symbols, resolver->mini_debug) : 0;
}

static int load_image(struct pfl_resolver *resolver)
{
    struct pfl_binary *binary = resolver->names->binary;
    if (!resolver->twin)
        pfl_binary_check(binary);
    const struct pfl_image *image = resolver->image = resolver->twin ?: pfl_binary_image(binary);
    if (!image) {
        if (binary->failure && binary->failure != ENOENT)
            pfl_notices_add(resolver->notices, "%s has no names: %s", binary->path,
                            binary->failure == ESTALE   ? "it has changed since it ran"
                            : binary->failure == ENODEV ? "it is no regular file"
                                                        : strerror(binary->failure));
        return 0;
    }

    int result = pfl_symbols_add_image(&resolver->symbols, image);
    if (pfl_source_is_in(image))
        resolver->unread_dwarf = image;
    else if (result == 0)
        result = load_debug_file(resolver);
    pfl_symbols_sort(&resolver->symbols);

    /* With neither lines nor inlined calls, DWARF is only for code that has no symbol. */
    bool needs_dwarf = !resolver->options.skips_lines || !resolver->options.skips_inlined;
    return result == 0 && resolver->unread_dwarf && needs_dwarf ? open_source(resolver) : result;
}

static int load(struct pfl_resolver *resolver, const struct pfl_resolver_options *options,
                struct pfl_notices *notices)
{
    struct pfl_binary *binary = resolver->names->binary;
    if (binary->kind == PFL_BINARY_KERNEL)
        return pfl_kallsyms_load(options->kernel_text, options->kernel_id, options->is_other_kernel,
                                 &resolver->kallsyms, &resolver->symbols, notices);
    if (!binary->jit)
        return load_image(resolver);
    int result = pfl_jit_load(binary->jit, binary->paths->root);
    if (binary->jit->remark)
        pfl_notices_add(notices, "%s", binary->jit->remark);
    return result;
}

int pfl_resolver_open(struct pfl_names *names, const struct pfl_resolver_options *options,
                      struct pfl_notices *notices, struct pfl_resolver **opened)
{
    struct pfl_resolver *resolver = calloc(1, sizeof *resolver);
    int result = -ENOMEM;
    if (resolver) {
        resolver->names = names;
        resolver->options = *options;
        resolver->notices = notices;
        resolver->twin = options->twin;
        result = load(resolver, options, notices);
    }
    if (!resolver)
        pfl_image_close(options->twin);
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
    pfl_image_close(resolver->twin);
    pfl_image_close(resolver->debug_file);
    pfl_image_close(resolver->mini_debug);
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
    if (resolver->image && !resolver->has_changed &&
        pfl_image_address(resolver->image, offset, &address) &&
        pfl_frames_find(&binary->frames, address, &fde))
        offset -= address - fde.start;
    char suffix[24];
    snprintf(suffix, sizeof suffix, "+0x%" PRIx64, offset);
    return concatenate(resolver, pfl_text_base_name(binary->path), suffix);
}

static int find_go_frames(struct pfl_resolver *resolver, const struct pfl_go_function *function,
                          uint64_t address)
{
    struct pfl_pool *strings = &resolver->names->strings;
    struct pfl_go_place place = {.is_inlined = true, .caller = address};
    while (place.is_inlined && resolver->frames.count < DEEPEST_INLINING) {
        place = pfl_go_table_place(&resolver->names->binary->go, function, place.caller);
        struct perflet_frame frame = {
            .function = pfl_pool_string(strings, place.function),
            .file = place.file ? pfl_pool_string(strings, place.file) : NULL,
            .line = place.line,
            .function_offset = address - function->start,
        };
        if (!frame.function || !pfl_vector_push(&resolver->frames, frame))
            return -ENOMEM;
    }
    return 0;
}

static int find_jit_frame(struct pfl_resolver *resolver, uint64_t offset)
{
    const struct pfl_jit_function *function = pfl_jit_find(resolver->names->binary->jit, offset);
    const char *name = function ? function->name : NULL;
    struct perflet_frame frame = {
        .function = name ? pfl_pool_string(&resolver->names->strings, name)
                         : name_by_offset(resolver, offset),
        .flags = PERFLET_FRAME_JIT | (name ? 0 : PERFLET_FRAME_UNNAMED),
        .function_offset = function ? offset - function->start : 0,
    };
    return frame.function && pfl_vector_push(&resolver->frames, frame) ? 0 : -ENOMEM;
}

/* `address` is NULL if the offset is in no segment. */
static int find_native_frames(struct pfl_resolver *resolver, uint64_t offset,
                              const uint64_t *address)
{
    const struct pfl_image *image = resolver->image;
    const struct pfl_frames *table = image ? &resolver->names->binary->frames : NULL;
    const char *symbol = NULL;
    const char *stub = NULL;
    const struct pfl_symbol *found = NULL;
    if (address) {
        stub = image ? pfl_plt_target(image, &resolver->symbols, *address) : NULL;
        found = stub ? NULL : pfl_symbols_at(&resolver->symbols, table, *address);
        symbol = found ? found->name : stub;
        if (!symbol && resolver->unread_dwarf && open_source(resolver) < 0)
            return -ENOMEM;
        if (resolver->source &&
            pfl_source_find(resolver->source, *address, !symbol, &resolver->frames) < 0)
            return -ENOMEM;
    }
    if (!resolver->frames.count && !pfl_vector_push(&resolver->frames, (struct perflet_frame){0}))
        return -ENOMEM;

    /* The symbol wins over DWARF, which has glibc's inner names such as __GI___libc_malloc. */
    struct perflet_frame *outermost = &resolver->frames.items[resolver->frames.count - 1];
    outermost->function_offset = found  ? *address - found->start
                                 : stub ? *address % PLT_STUB_SIZE
                                        : 0;
    if (symbol) {
        outermost->function = demangle_once(resolver, symbol);
        if (stub && outermost->function)
            outermost->function = concatenate(resolver, outermost->function, "@plt");
    } else if (!outermost->function) {
        outermost->function = name_by_offset(resolver, offset);
        outermost->flags = PERFLET_FRAME_UNNAMED;
    }
    return outermost->function ? 0 : -ENOMEM;
}

static int find_frames(struct pfl_resolver *resolver, uint64_t offset)
{
    const struct pfl_binary *binary = resolver->names->binary;
    uint64_t address = offset;
    bool is_inside = !resolver->image || pfl_image_address(resolver->image, offset, &address);
    struct pfl_go_function function;

    if (binary->jit)
        return find_jit_frame(resolver, offset);
    if (is_inside && pfl_go_table_find(&binary->go, address, &function))
        return find_go_frames(resolver, &function, address);
    return find_native_frames(resolver, offset, is_inside ? &address : NULL);
}

static bool has_changed(struct pfl_resolver *resolver)
{
    const struct pfl_binary *binary = resolver->names->binary;
    if (resolver->has_changed || !resolver->image)
        return resolver->has_changed;
    resolver->has_changed =
        !pfl_image_is_intact(resolver->image) || !pfl_image_is_intact(binary->image) ||
        !pfl_image_is_intact(resolver->debug_file) || !pfl_source_is_intact(resolver->source);
    if (resolver->has_changed)
        pfl_notices_add(resolver->notices,
                        "%s lacks names: it or its debug file changed while it was being read",
                        binary->path);
    return resolver->has_changed;
}

int pfl_resolver_resolve(struct pfl_resolver *resolver, uint64_t offset)
{
    resolver->frames.count = 0;
    int result = has_changed(resolver) ? 0 : find_frames(resolver, offset);
    if (result == 0 && has_changed(resolver)) {
        resolver->frames.count = 0;
        result = find_native_frames(resolver, offset, NULL);
    }
    return result < 0 ? result
                      : pfl_names_add(resolver->names, offset, resolver->frames.items,
                                      resolver->frames.count);
}
