#include "symbol/source.h"

#include "base/abi.h"
#include "base/text.h"
#include "binary/sections.h"
#include "symbol/die_name.h"
#include "symbol/scopes.h"

#include <dwarf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

struct pfl_source {
    Dwarf *dwarf;
    struct pfl_image *shared_image; /* dwz's, or NULL */
    Dwarf *shared_dwarf;
    struct pfl_notices *notices;
    struct pfl_scope root;
    struct pfl_pool *pool;
    struct pfl_map names; /* by the place of a DIE in memory */
    bool has_lines;
    struct pfl_line_sections line_sections;
};

/*
 * libdw would inflate each section that it knows, cannot inflate zstd, and would take a shared file
 * from any build. So it is shown only what names need, ready to read.
 */
static Dwarf *open_dwarf(const struct pfl_image *image, bool with_lines,
                         struct pfl_notices *notices)
{
    static const char *const needed[] = {"info",        "abbrev", "line_str", "str",
                                         "str_offsets", "addr",   "ranges",   "rnglists"};
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *at = NULL; (at = pfl_image_next_section(image, at, &header, &name));) {
        bool is_dwarf = pfl_text_starts_with(name, ".debug_") && header.sh_type != SHT_NOBITS;
        bool is_needed = is_dwarf && with_lines && strcmp(name, ".debug_line") == 0;
        for (size_t i = 0; is_dwarf && i < PFL_COUNT(needed); i++)
            is_needed |= strcmp(name + strlen(".debug_"), needed[i]) == 0;

        struct pfl_cursor bytes;
        char reason[96];
        int result = is_needed ? pfl_section_bytes(image, at, &bytes) : 0;
        if (pfl_text_starts_with(name, ".zdebug_"))
            result = pfl_section_check_old_form(at);
        if (result < 0) {
            pfl_notices_add(notices, "no lines or inlined calls from %s: its %s %s",
                            image->path ? image->path : "a binary", name,
                            pfl_section_explain(at, result, reason));
            return NULL;
        }
        if ((is_dwarf && !is_needed && (header.sh_flags & SHF_COMPRESSED)) ||
            strcmp(name, ".gnu_debugaltlink") == 0) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(at, &header);
        }
    }
    Dwarf *dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    pfl_image_release_pages(image); /* what was compressed has been copied */
    return dwarf;
}

/* The old way to compress gave a section another name. libdw has inflated those. */
static struct pfl_cursor section_of(const struct pfl_image *image, const char *name,
                                    const char *old_name)
{
    struct pfl_cursor bytes = pfl_section_named(image, name);
    return pfl_cursor_left(&bytes) ? bytes : pfl_section_named(image, old_name);
}

static struct pfl_line_sections line_sections_of(const struct pfl_image *image)
{
    return (struct pfl_line_sections){
        section_of(image, ".debug_line", ".zdebug_line"),
        section_of(image, ".debug_line_str", ".zdebug_line_str"),
        section_of(image, ".debug_str", ".zdebug_str"),
        (image->bytes[EI_DATA] == ELFDATA2MSB) != PFL_BIG_ENDIAN,
    };
}

bool pfl_source_is_in(const struct pfl_image *image)
{
    GElf_Shdr header;
    return pfl_image_section(image, ".debug_info", &header) ||
           pfl_image_section(image, ".zdebug_info", &header);
}

int pfl_source_open(const struct pfl_image *image, const struct pfl_search_paths *paths,
                    bool with_lines, struct pfl_pool *pool, struct pfl_notices *notices,
                    struct pfl_source **opened)
{
    *opened = NULL;
    if (!pfl_source_is_in(image))
        return 0;

    struct pfl_source *source = calloc(1, sizeof *source);
    if (!source)
        return -ENOMEM;
    source->pool = pool;
    source->notices = notices;
    source->shared_image = pfl_debug_file_find_shared(image, paths, notices);
    source->shared_dwarf =
        source->shared_image ? open_dwarf(source->shared_image, false, notices) : NULL;
    source->dwarf = open_dwarf(image, with_lines, notices);
    source->has_lines = source->dwarf && with_lines;
    if (source->has_lines)
        source->line_sections = line_sections_of(image);
    if (source->dwarf && source->shared_dwarf)
        dwarf_setalt(source->dwarf, source->shared_dwarf);

    int result = source->dwarf ? pfl_scopes_index_units(&source->root, source->dwarf) : 0;
    if (source->dwarf && result == 0)
        *opened = source;
    else
        pfl_source_close(source);
    return result;
}

void pfl_source_close(struct pfl_source *source)
{
    if (!source)
        return;
    pfl_scopes_free(&source->root);
    pfl_map_free(&source->names);
    dwarf_end(source->dwarf);
    dwarf_end(source->shared_dwarf);
    pfl_image_close(source->shared_image);
    free(source);
}

bool pfl_source_is_intact(const struct pfl_source *source)
{
    return !source || pfl_image_is_intact(source->shared_image);
}

static void note_missing_half(struct pfl_source *source, Dwarf_Die *unit)
{
    Dwarf_Die split;
    const char *name = source->notices ? pfl_scopes_split_name(unit) : NULL;
    if (name && !pfl_scopes_open_split(unit, &split)) {
        pfl_notices_add(source->notices,
                        "inlined calls are missing: split DWARF such as %s was not found", name);
        source->notices = NULL;
    }
}

static int set_function(struct pfl_source *source, struct pfl_scope *scope,
                        struct perflet_frame *frame)
{
    /* All inlined copies of a function share their origin, and so its name. */
    Dwarf_Die origin = scope->die;
    if (!scope->name) {
        pfl_die_follow(&origin, DW_AT_abstract_origin);
        scope->name = pfl_map_get_pointer(&source->names, (uintptr_t)origin.addr);
    }
    if (!scope->name) {
        scope->name = pfl_die_name(source->pool, &origin);
        if (!scope->name ||
            !pfl_map_set_pointer(&source->names, (uintptr_t)origin.addr, scope->name))
            return -ENOMEM;
    }
    frame->function = *scope->name ? scope->name : NULL;
    return 0;
}

static uint64_t number_of(Dwarf_Die *die, unsigned name, uint64_t fallback)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : fallback;
}

static int read_lines(struct pfl_source *source, struct pfl_scope *unit)
{
    unit->lines = calloc(1, sizeof *unit->lines);
    return unit->lines ? pfl_lines_read(unit->lines, &source->line_sections,
                                        number_of(&unit->die, DW_AT_stmt_list, UINT64_MAX))
                       : -ENOMEM;
}

static const char *path_of(struct pfl_source *source, struct pfl_scope *unit,
                           const struct pfl_line_file *file)
{
    Dwarf_Attribute attribute;
    const char *base = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
    const char *folder = *file->name == '/' ? NULL : file->directory ? file->directory : base;
    bool has_base = folder && folder != base && *folder != '/' && base;
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s%s%s%s%s", has_base ? base : "",
                          has_base ? "/" : "", folder ? folder : "", folder ? "/" : "", file->name);
    return pfl_pool_string(source->pool, length < PATH_MAX ? path : file->name);
}

static int set_line(struct pfl_source *source, struct pfl_scope *unit, uint32_t number,
                    uint32_t line, struct perflet_frame *frame)
{
    struct pfl_line_file *file =
        number < unit->lines->files.count ? &unit->lines->files.items[number] : NULL;
    frame->line = line;
    if (!file || !*file->name)
        return 0;
    if (!file->path)
        file->path = path_of(source, unit, file);
    frame->file = file->path;
    return file->path ? 0 : -ENOMEM;
}

static int set_own_line(struct pfl_source *source, struct pfl_scope *unit, uint64_t address,
                        struct perflet_frame *frame)
{
    if (!unit->lines && read_lines(source, unit) < 0)
        return -ENOMEM;
    const struct pfl_line_row *row = pfl_lines_find(unit->lines, address);
    return row ? set_line(source, unit, row->file, row->line, frame) : 0;
}

/* The place of an inlined call is the line of the function that it was inlined into. */
static int set_calling_line(struct pfl_source *source, struct pfl_scope *unit,
                            struct pfl_scope *call, struct perflet_frame *frame)
{
    if (!call->line) {
        call->line = (uint32_t)number_of(&call->die, DW_AT_call_line, 0);
        call->file = (uint32_t)number_of(&call->die, DW_AT_call_file, UINT32_MAX);
    }
    return set_line(source, unit, call->file, call->line, frame);
}

int pfl_source_find(struct pfl_source *source, uint64_t address, bool name_outermost,
                    pfl_frame_list *frames)
{
    struct pfl_scope *scope;
    int result = pfl_scopes_find(&source->root, address, &scope);
    if (result < 0 || scope == &source->root)
        return result;
    struct pfl_scope *unit = scope;
    while (unit->parent != &source->root)
        unit = unit->parent;

    if (scope == unit)
        note_missing_half(source, &unit->die);

    struct perflet_frame frame = {0};
    result = source->has_lines ? set_own_line(source, unit, address, &frame) : 0;
    for (; result == 0 && scope != unit && scope->parent != unit; scope = scope->parent) {
        if (set_function(source, scope, &frame) < 0 ||
            (frame.function && !pfl_vector_push(frames, frame)))
            return -ENOMEM;
        frame = (struct perflet_frame){0};
        result = source->has_lines ? set_calling_line(source, unit, scope, &frame) : 0;
    }
    if (result == 0 && scope != unit && name_outermost)
        result = set_function(source, scope, &frame);
    return result == 0 && pfl_vector_push(frames, frame) ? 0 : -ENOMEM;
}
