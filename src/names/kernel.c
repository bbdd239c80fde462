#include "names/kernel.h"

#include <errno.h>

struct kernel_names {
    struct pfl_buffer kallsyms;
    struct pfl_symbols symbols;
    struct pfl_pool *strings;
};

static int open_names(const struct pfl_subject *subject, void **state)
{
    if (subject->binary->kind != PFL_BINARY_KERNEL)
        return 0;
    struct kernel_names *names = *state = calloc(1, sizeof *names);
    if (!names)
        return -ENOMEM;
    names->strings = subject->strings;
    return pfl_kallsyms_load(&subject->kernel, &names->kallsyms, &names->symbols, subject->notices);
}

static int find(void *state, uint64_t address, pfl_frame_list *frames)
{
    const struct kernel_names *names = state;
    const struct pfl_symbol *symbol = pfl_symbols_at(&names->symbols, NULL, address);
    if (!symbol)
        return 0;
    struct perflet_frame frame = {.function = pfl_source_name(names->strings, symbol->name),
                                  .function_offset = address - symbol->start};
    return frame.function && pfl_vector_push(frames, frame) ? 0 : -ENOMEM;
}

static void close_names(void *state)
{
    struct kernel_names *names = state;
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
