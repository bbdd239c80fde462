#include "symbol/source.h"

#include "base/abi.h"
#include "base/text.h"
#include "symbol/die_name.h"
#include "symbol/dwarf_file.h"
#include "symbol/scopes.h"

#include <dwarf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

struct pfl_source {
    struct pfl_dwarf_file own, shared;
    struct pfl_image *shared_image; /* dwz's, or NULL */
    Dwarf *dwarf;
    struct pfl_notices *notices;
    struct pfl_scope root;
    struct pfl_pool *pool;
    struct pfl_map names; /* by the place of a DIE in memory */
    bool has_lines;
    struct pfl_line_sections line_sections;
};

bool pfl_source_is_in(const struct pfl_image *image)
{
    return pfl_image_find_section(image, ".debug_info") ||
           pfl_image_find_section(image, ".zdebug_info");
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
    Dwarf *shared = source->shared_image &&
                            pfl_dwarf_file_read(&source->shared, source->shared_image, "", notices)
                        ? pfl_dwarf_file_open(&source->shared)
                        : NULL;
    if (pfl_dwarf_file_read(&source->own, image, "", notices))
        source->dwarf = pfl_dwarf_file_open(&source->own);
    source->has_lines = source->dwarf && with_lines;
    if (source->has_lines)
        source->line_sections = pfl_dwarf_file_lines(&source->own, notices);
    if (source->dwarf && shared)
        dwarf_setalt(source->dwarf, shared);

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
    pfl_dwarf_file_close(&source->own);
    pfl_dwarf_file_close(&source->shared);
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
                                        pfl_dwarf_file_offset(&source->own, &unit->die,
                                                              DW_AT_stmt_list, UINT64_MAX))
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
