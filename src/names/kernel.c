#include "names/kernel.h"

#include "names/kernel_cache.h"

#include <errno.h>

#define BY_SKID "[skid into the kernel]"
#define REPLACED "[kernel code that was replaced]"

struct kernel_names {
    const struct pfl_subject *subject;
    struct pfl_kernel_cache cache;
    bool is_loaded; /* the rest, which is only for what the cache lacks */
    struct pfl_buffer kallsyms;
    struct pfl_symbols symbols;
};

static int load(struct kernel_names *names)
{
    const struct pfl_subject *subject = names->subject;
    names->is_loaded = true;
    return pfl_kallsyms_load(&subject->kernel, &names->kallsyms, &names->symbols, subject->notices);
}

static bool is_only_skid(const struct pfl_kernel *kernel)
{
    return kernel->is_excluded && !kernel->text;
}

/* Locations have no time, so an address that several programs have had gets none of their names. */
static const char *name_without_symbols(const struct pfl_kernel *kernel, uint64_t address,
                                        uint64_t *offset)
{
    if (is_only_skid(kernel))
        return BY_SKID;
    bool is_alone;
    const struct pfl_kernel_function *loaded =
        kernel->code ? pfl_kernel_code_find(kernel->code, address, &is_alone) : NULL;
    if (!loaded || !is_alone)
        return loaded ? REPLACED : NULL;
    *offset = address - loaded->start;
    return loaded->name;
}

static int open_names(const struct pfl_subject *subject, void **state)
{
    if (subject->binary->kind != PFL_BINARY_KERNEL)
        return 0;
    struct kernel_names *names = *state = calloc(1, sizeof *names);
    if (!names)
        return -ENOMEM;
    names->subject = subject;
    if (is_only_skid(&subject->kernel) || pfl_kernel_cache_open(&names->cache, &subject->kernel))
        return 0;
    int result = load(names);
    if (result == 0)
        pfl_kernel_cache_write(&subject->kernel, &names->symbols);
    return result;
}

static int find(void *state, uint64_t address, pfl_frame_list *frames)
{
    struct kernel_names *names = state;
    struct perflet_frame frame = {0};
    const struct pfl_kernel *kernel = &names->subject->kernel;
    const char *name = name_without_symbols(kernel, address, &frame.function_offset);
    if (!name)
        name = pfl_kernel_cache_find(&names->cache, address - kernel->text, &frame.function_offset);
    if (!name && !names->is_loaded && load(names) < 0)
        return -ENOMEM;
    const struct pfl_symbol *symbol = name ? NULL : pfl_symbols_at(&names->symbols, NULL, address);
    if (symbol) {
        name = symbol->name;
        frame.function_offset = address - symbol->start;
    }
    if (!name)
        return 0;
    frame.function = pfl_source_name(names->subject->strings, name);
    return frame.function && pfl_vector_push(frames, frame) ? 0 : -ENOMEM;
}

static void close_names(void *state)
{
    struct kernel_names *names = state;
    pfl_kernel_cache_close(&names->cache);
    pfl_symbols_free(&names->symbols);
    pfl_buffer_free(&names->kallsyms);
    free(names);
}

static bool knows_more(const struct pfl_subject *subject, bool has_names)
{
    return subject->binary->kind == PFL_BINARY_KERNEL && !has_names && subject->kernel.text;
}

const struct pfl_provider pfl_kernel_provider = {
    .open = open_names, .find = find, .close = close_names, .knows_more = knows_more};
