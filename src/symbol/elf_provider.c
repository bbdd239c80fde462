/* Names the offsets of an ELF file from its symbols and its DWARF, or those of its debug file. */
#include "binary/provider.h"

#include "binary/sections.h"
#include "symbol/demangle.h"
#include "symbol/plt.h"
#include "symbol/source.h"

#include <errno.h>
#include <stdio.h>

enum {
    PLT_STUB_SIZE = 16, /* mostly */
};

struct elf_names {
    const struct pfl_subject *subject;
    struct pfl_image *debug_file, *mini_debug;
    const struct pfl_image *unread_dwarf; /* holds the source, which is not open yet */
    struct pfl_symbols symbols;
    struct pfl_source *source;
    struct pfl_map demangled; /* by the place of the symbol's name */
};

const char *pfl_source_name(struct pfl_pool *strings, const char *symbol)
{
    return pfl_demangle(strings, symbol);
}

static int open_source(struct elf_names *names)
{
    const struct pfl_subject *subject = names->subject;
    const struct pfl_image *image = names->unread_dwarf;
    names->unread_dwarf = NULL;
    return pfl_source_open(image, subject->binary->paths, !subject->skips_lines, subject->strings,
                           subject->notices, &names->source);
}

static struct pfl_image *find_debug_file(const struct pfl_subject *subject)
{
    return pfl_debug_file_find(subject->image, subject->binary->path, subject->binary->paths,
                               subject->notices);
}

static int load_debug_file(struct elf_names *names)
{
    const struct pfl_subject *subject = names->subject;
    names->unread_dwarf = names->debug_file = find_debug_file(subject);
    if (names->debug_file)
        return pfl_symbols_add_image(&names->symbols, names->debug_file);
    int result = pfl_section_open_mini_debug(subject->image, &names->mini_debug);
    char reason[96];
    if (result < 0 && result != -ENOENT)
        pfl_notices_add(subject->notices, "the MiniDebugInfo of %s %s", subject->binary->path,
                        pfl_section_explain(NULL, result, reason));
    return result == 0 ? pfl_symbols_add_image(&names->symbols, names->mini_debug) : 0;
}

static int open_names(const struct pfl_subject *subject, void **state)
{
    if (!subject->image)
        return 0;
    struct elf_names *names = *state = calloc(1, sizeof *names);
    if (!names)
        return -ENOMEM;
    names->subject = subject;

    int result = pfl_symbols_add_image(&names->symbols, subject->image);
    if (pfl_source_is_in(subject->image))
        names->unread_dwarf = subject->image;
    else if (result == 0)
        result = load_debug_file(names);
    pfl_symbols_sort(&names->symbols);

    /* With neither lines nor inlined calls, DWARF is only for code that has no symbol. */
    bool needs_dwarf = !subject->skips_lines || !subject->skips_inlined;
    return result == 0 && names->unread_dwarf && needs_dwarf ? open_source(names) : result;
}

static void close_names(void *state)
{
    struct elf_names *names = state;
    pfl_source_close(names->source);
    pfl_image_close(names->debug_file);
    pfl_image_close(names->mini_debug);
    pfl_symbols_free(&names->symbols);
    pfl_map_free(&names->demangled);
    free(names);
}

static const char *demangle_once(struct elf_names *names, const char *symbol)
{
    const char *name = pfl_map_get_pointer(&names->demangled, (uintptr_t)symbol);
    if (!name && (name = pfl_demangle(names->subject->strings, symbol)))
        pfl_map_set_pointer(&names->demangled, (uintptr_t)symbol, name);
    return name;
}

static const char *name_stub(struct elf_names *names, const char *target)
{
    char *text;
    if (asprintf(&text, "%s@plt", target) < 0)
        return NULL;
    const char *name = pfl_pool_string(names->subject->strings, text);
    free(text);
    return name;
}

static int find(void *state, uint64_t offset, pfl_frame_list *frames)
{
    struct elf_names *names = state;
    const struct pfl_subject *subject = names->subject;
    uint64_t address;
    if (!pfl_image_address(subject->image, offset, &address))
        return 0;
    const char *stub = pfl_plt_target(subject->image, &names->symbols, address);
    const struct pfl_symbol *found =
        stub ? NULL : pfl_symbols_at(&names->symbols, &subject->frames, address);
    const char *symbol = found ? found->name : stub;
    if ((!symbol && names->unread_dwarf && open_source(names) < 0) ||
        (names->source && pfl_source_find(names->source, address, !symbol, frames) < 0))
        return -ENOMEM;
    if (!symbol)
        return 0;
    if (!frames->count && !pfl_vector_push(frames, (struct perflet_frame){0}))
        return -ENOMEM;

    /* The symbol wins over DWARF, which has glibc's inner names such as __GI___libc_malloc. */
    struct perflet_frame *outermost = &frames->items[frames->count - 1];
    outermost->function_offset = found ? address - found->start : address % PLT_STUB_SIZE;
    outermost->function = demangle_once(names, symbol);
    if (stub && outermost->function)
        outermost->function = name_stub(names, outermost->function);
    return outermost->function ? 0 : -ENOMEM;
}

static bool knows_more(const struct pfl_subject *subject, bool has_names)
{
    if (!subject->image || !has_names)
        return subject->image;
    struct pfl_image *debug_file =
        pfl_source_is_in(subject->image) ? NULL : find_debug_file(subject);
    bool is_found = debug_file;
    pfl_image_close(debug_file);
    return is_found;
}

static bool is_intact(const void *state)
{
    const struct elf_names *names = state;
    return pfl_image_is_intact(names->debug_file) && pfl_source_is_intact(names->source);
}

const struct pfl_provider pfl_elf_provider = {open_names, find, close_names, knows_more, is_intact};
