#include "symbol/elf_names.h"

#include "binary/sections.h"
#include "symbol/clones.h"
#include "symbol/mini_debug.h"
#include "symbol/plt.h"

#include <errno.h>
#include <stdio.h>

enum {
    PLT_STUB_SIZE = 16, /* mostly */
};

struct pfl_elf_names {
    struct pfl_elf_names_options options;
    struct pfl_image *debug_file, *mini_debug;
    const struct pfl_image *unread_dwarf; /* the image whose DWARF is not open yet, or NULL */
    struct pfl_symbol_names symbols;
    struct pfl_source *source;
    struct pfl_symbols variables;
    bool has_read_variables;
};

static int open_source(struct pfl_elf_names *names)
{
    struct pfl_source_options options = {
        .image = names->unread_dwarf,
        .search = &names->options.search,
        .symbols = &names->symbols,
        .notices = names->options.notices,
        .skips_lines = names->options.skips_lines,
    };
    names->unread_dwarf = NULL;
    return options.image ? pfl_source_open(&options, &names->source) : 0;
}

static int load_debug_file(struct pfl_elf_names *names)
{
    const struct pfl_elf_names_options *options = &names->options;
    const struct pfl_debug_search *search = &options->search;
    names->unread_dwarf = names->debug_file =
        pfl_image_share(search->kept.debug)
            ?: pfl_debug_file_find(options->image, search->path, search->paths, options->notices);
    if (names->debug_file)
        return pfl_symbol_names_add(&names->symbols, names->debug_file);
    int result = pfl_mini_debug_open(options->image, &names->mini_debug);
    char reason[96];
    if (result < 0 && result != -ENOENT)
        pfl_notices_add(options->notices, "the MiniDebugInfo of %s %s", search->path,
                        pfl_section_explain(NULL, result, reason));
    return result == 0 ? pfl_symbol_names_add(&names->symbols, names->mini_debug) : 0;
}

static int load(struct pfl_elf_names *names)
{
    const struct pfl_elf_names_options *options = &names->options;
    int result = pfl_symbol_names_add(&names->symbols, options->image);
    if (pfl_debug_file_has_dwarf(options->image))
        names->unread_dwarf = options->image;
    else if (result == 0)
        result = load_debug_file(names);
    pfl_symbols_sort(&names->symbols.table);

    /* With neither lines nor inlined calls, DWARF is opened only if symbols turn out not to do. */
    return result == 0 && !(options->skips_lines && options->skips_inlined) ? open_source(names)
                                                                            : result;
}

int pfl_elf_names_open(const struct pfl_elf_names_options *options, struct pfl_elf_names **opened)
{
    struct pfl_elf_names *names = *opened = calloc(1, sizeof *names);
    if (!names)
        return -ENOMEM;
    names->options = *options;
    names->symbols.demangler.pool = options->pool;
    int result = load(names);
    if (result < 0) {
        pfl_elf_names_close(names);
        *opened = NULL;
    }
    return result;
}

void pfl_elf_names_close(struct pfl_elf_names *names)
{
    if (!names)
        return;
    pfl_source_close(names->source);
    pfl_symbol_names_free(&names->symbols);
    pfl_symbols_free(&names->variables);
    pfl_image_close(names->debug_file);
    pfl_image_close(names->mini_debug);
    free(names);
}

bool pfl_elf_names_is_intact(const struct pfl_elf_names *names)
{
    return pfl_image_is_intact(names->debug_file) && pfl_source_is_intact(names->source);
}

static int set_name(struct pfl_elf_names *names, const char *symbol, struct perflet_frame *frame)
{
    const struct pfl_function_name *name = pfl_symbol_names_demangle(&names->symbols, symbol);
    if (!name)
        return -ENOMEM;
    frame->function = name->name;
    frame->signature = name->signature;
    return 0;
}

static int find_stub(struct pfl_elf_names *names, const char *target, uint64_t address,
                     pfl_frame_list *frames)
{
    struct perflet_frame frame = {.function_offset = address % PLT_STUB_SIZE};
    char *text;
    if (set_name(names, target, &frame) < 0 || asprintf(&text, "%s@plt", frame.function) < 0)
        return -ENOMEM;
    frame.function = pfl_pool_string(names->options.pool, text);
    free(text);
    return frame.function && pfl_vector_push(frames, frame) ? 0 : -ENOMEM;
}

/* Without DWARF, the symbol table still knows the file of a static function. `symbol` may be NULL.
 */
static int add_bare_frame(struct pfl_elf_names *names, const struct pfl_symbol *symbol,
                          pfl_frame_list *frames)
{
    struct perflet_frame frame = {0};
    const struct pfl_symbols *table = &names->symbols.table;
    int64_t file = symbol ? pfl_clones_find_file(&names->symbols.originals, table, symbol) : 0;
    if (file > 0)
        frame.declaration = pfl_pool_string(names->options.pool, table->files.items[file - 1]);
    return (!file || frame.declaration) && pfl_vector_push(frames, frame) ? 0 : -ENOMEM;
}

int pfl_elf_names_find(struct pfl_elf_names *names, uint64_t address, pfl_frame_list *frames)
{
    const char *stub = pfl_plt_target(names->options.image, &names->symbols.table, address);
    if (stub)
        return find_stub(names, stub, address, frames);

    const struct pfl_symbol *symbol =
        pfl_symbols_at(&names->symbols.table, names->options.frames, address);
    bool is_folded = symbol && pfl_symbol_names_is_folded(&names->symbols, symbol);
    size_t first = frames->count;
    bool reads_dwarf = !symbol || !names->options.skips_lines || !names->options.skips_inlined;
    if (reads_dwarf && (open_source(names) < 0 ||
                        (names->source && pfl_source_find(names->source, address,
                                                          !symbol || is_folded, frames) < 0)))
        return -ENOMEM;
    if (frames->count == first && add_bare_frame(names, is_folded ? NULL : symbol, frames) < 0)
        return -ENOMEM;
    if (!symbol)
        return 0;

    /* Of folded functions, the lines and inlined calls are those of the one that DWARF describes.
     */
    struct perflet_frame *outermost = &frames->items[frames->count - 1];
    if (is_folded && outermost->function)
        symbol = pfl_symbol_names_choose(&names->symbols, symbol, outermost->function,
                                         outermost->signature)
                     ?: symbol;
    for (size_t i = first; is_folded && i < frames->count; i++)
        frames->items[i].flags |= PERFLET_FRAME_FOLDED;

    /* The symbol wins over DWARF, which has glibc's inner names such as __GI___libc_malloc. */
    outermost->function_offset = address - symbol->start;
    return set_name(names, symbol->name, outermost);
}

int pfl_elf_names_callee(struct pfl_elf_names *names, uint64_t address,
                         struct perflet_frame *callee)
{
    const struct pfl_image *image = names->options.image;
    if (!image->arch || !(names->source || names->unread_dwarf))
        return 0;
    struct pfl_transfer call = image->arch->call_before(pfl_image_code(image, address + 1));
    uint64_t target = pfl_image_function_start(image, call.target);
    const struct pfl_segment *segment = call.direct ? pfl_image_segment(image, target) : NULL;
    const struct pfl_symbol *symbol =
        segment ? pfl_symbols_at(&names->symbols.table, NULL, target) : NULL;
    if (!symbol || !pfl_symbol_names_is_folded(&names->symbols, symbol))
        return 0;

    const struct pfl_function_name *named = NULL;
    if (open_source(names) < 0 ||
        (names->source && pfl_source_callee(names->source, address + 1, &named) < 0))
        return -ENOMEM;
    symbol = named && named->name
                 ? pfl_symbol_names_choose(&names->symbols, symbol, named->name, named->signature)
                 : NULL;
    if (!symbol)
        return 0;
    bool has_declarations = !names->options.skips_lines || !names->options.skips_inlined;
    *callee = (struct perflet_frame){
        .function = named->name,
        .signature = named->signature,
        .declaration = has_declarations ? named->declaration : NULL,
        .function_offset = symbol->start - segment->address + segment->offset,
    };
    return 1;
}

int pfl_elf_names_variable(struct pfl_elf_names *names, uint64_t address, pfl_frame_list *frames)
{
    if (!names->has_read_variables) {
        names->has_read_variables = true;
        if (pfl_symbols_add_variables(&names->variables, names->options.image) < 0 ||
            (names->debug_file &&
             pfl_symbols_add_variables(&names->variables, names->debug_file) < 0))
            return -ENOMEM;
        pfl_symbols_sort(&names->variables);
    }
    const struct pfl_symbol *symbol = pfl_symbols_at(&names->variables, NULL, address);
    if (!symbol)
        return 0;
    struct perflet_frame frame = {.function_offset = address - symbol->start};
    return set_name(names, symbol->name, &frame) == 0 && pfl_vector_push(frames, frame) ? 0
                                                                                        : -ENOMEM;
}

struct pfl_source *pfl_elf_names_source(const struct pfl_elf_names *names)
{
    return names->source;
}
