/* The small recorder names only what no other machine could: its kernel, and JIT code. */
#include "symbol/resolver.h"

#include "symbol/kallsyms.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

struct pfl_resolver {
    struct pfl_names *names;
    struct pfl_buffer kallsyms;
    struct pfl_symbols symbols;
};

const bool pfl_resolver_reads_files = false;

int pfl_resolver_open(struct pfl_names *names, const struct pfl_resolver_options *options,
                      struct pfl_notices *notices, struct pfl_resolver **opened)
{
    pfl_image_close(options->twin);
    struct pfl_resolver *resolver = *opened = calloc(1, sizeof *resolver);
    if (!resolver)
        return -ENOMEM;
    resolver->names = names;
    int result = 0;
    if (names->binary->kind == PFL_BINARY_KERNEL)
        result =
            pfl_kallsyms_load(options->kernel_text, options->kernel_id, options->is_other_kernel,
                              &resolver->kallsyms, &resolver->symbols, notices);
    else if (names->binary->jit)
        result = pfl_jit_load(names->binary->jit, NULL);
    if (result < 0) {
        pfl_resolver_close(resolver);
        *opened = NULL;
    }
    return result;
}

void pfl_resolver_close(struct pfl_resolver *resolver)
{
    if (!resolver)
        return;
    pfl_symbols_free(&resolver->symbols);
    pfl_buffer_free(&resolver->kallsyms);
    free(resolver);
}

int pfl_resolver_resolve(struct pfl_resolver *resolver, uint64_t offset)
{
    const struct pfl_binary *binary = resolver->names->binary;
    const struct pfl_symbol *symbol = pfl_symbols_at(&resolver->symbols, NULL, offset);
    const struct pfl_jit_function *compiled =
        binary->jit ? pfl_jit_find(binary->jit, offset) : NULL;
    const char *name = symbol ? symbol->name : compiled ? compiled->name : NULL;
    struct perflet_frame frame = {.flags = binary->jit ? PERFLET_FRAME_JIT : 0};

    /* What a file's offsets get here is never stored. */
    char unnamed[48] = "";
    if (name) {
        frame.function_offset = offset - (symbol ? symbol->start : compiled->start);
    } else if (binary->jit || binary->kind == PFL_BINARY_KERNEL) {
        snprintf(unnamed, sizeof unnamed, "%s+0x%" PRIx64, binary->path, offset);
        frame.flags |= PERFLET_FRAME_UNNAMED;
    }
    frame.function = pfl_pool_string(&resolver->names->strings, name ? name : unnamed);
    return frame.function ? pfl_names_add(resolver->names, offset, &frame, 1) : -ENOMEM;
}
