#include "symbol/source.h"

#include "symbol/function_names.h"

#include <dwarf.h>
#include <errno.h>

struct pfl_source {
    struct pfl_dwarf_file own, shared;
    struct pfl_image *shared_image; /* dwz's, or NULL */
    struct pfl_split_dwarf split;
    struct pfl_line_tables own_lines, shared_lines;
    struct pfl_function_names names;
    struct pfl_scope root;
    bool has_lines;
};

static Dwarf *open_file(struct pfl_dwarf_file *file, const struct pfl_image *image,
                        struct pfl_notices *notices)
{
    return image && pfl_dwarf_file_read(file, image, "", notices) ? pfl_dwarf_file_open(file)
                                                                  : NULL;
}

int pfl_source_open(const struct pfl_source_options *options, struct pfl_source **opened)
{
    *opened = NULL;
    if (!pfl_debug_file_has_dwarf(options->image))
        return 0;
    struct pfl_source *source = calloc(1, sizeof *source);
    if (!source)
        return -ENOMEM;

    struct pfl_pool *pool = options->symbols->demangler.pool;
    struct pfl_notices *notices = options->notices;
    source->has_lines = !options->skips_lines;
    source->split = (struct pfl_split_dwarf){
        .skeletons = &source->own, .search = options->search, .notices = notices};
    source->own_lines =
        (struct pfl_line_tables){.file = &source->own, .pool = pool, .notices = notices};
    source->shared_lines =
        (struct pfl_line_tables){.file = &source->shared, .pool = pool, .notices = notices};
    source->names = (struct pfl_function_names){.symbols = options->symbols,
                                                .own_lines = &source->own_lines,
                                                .shared_lines = &source->shared_lines};
    source->shared_image = pfl_debug_file_find_shared(options->search, options->image, notices);
    Dwarf *shared = open_file(&source->shared, source->shared_image, notices);
    Dwarf *dwarf = open_file(&source->own, options->image, notices);
    if (dwarf && shared)
        dwarf_setalt(dwarf, shared);

    int result = dwarf ? pfl_scopes_index_units(&source->root, dwarf) : 0;
    if (dwarf && result == 0)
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
    pfl_function_names_free(&source->names);
    pfl_line_tables_free(&source->own_lines);
    pfl_line_tables_free(&source->shared_lines);
    pfl_split_dwarf_close(&source->split);
    pfl_dwarf_file_close(&source->own);
    pfl_dwarf_file_close(&source->shared);
    pfl_image_close(source->shared_image);
    free(source);
}

bool pfl_source_is_intact(const struct pfl_source *source)
{
    return !source ||
           (pfl_image_is_intact(source->shared_image) && pfl_split_dwarf_is_intact(&source->split));
}

static int set_function(struct pfl_source *source, struct pfl_scope *unit, struct pfl_scope *scope,
                        bool needs_name, struct perflet_frame *frame)
{
    if (!scope->name || (needs_name && !scope->name->name))
        scope->name = pfl_function_names_get(&source->names, unit, scope->die, needs_name);
    if (!scope->name)
        return -ENOMEM;
    frame->function = scope->name->name;
    frame->signature = scope->name->signature;
    frame->declaration = scope->name->declaration;
    return 0;
}

static int set_line(struct pfl_source *source, struct pfl_scope *unit, uint32_t file, uint32_t line,
                    struct perflet_frame *frame)
{
    frame->line = line;
    return pfl_line_tables_path(&source->own_lines, unit->lines, file, &frame->file) ? 0 : -ENOMEM;
}

static int set_own_line(struct pfl_source *source, struct pfl_scope *unit, uint64_t address,
                        struct perflet_frame *frame)
{
    if (!unit->lines)
        unit->lines = pfl_line_tables_get(&source->own_lines, &unit->die, true);
    if (!unit->lines)
        return -ENOMEM;
    const struct pfl_line_row *row = pfl_lines_find(&unit->lines->lines, address);
    return row ? set_line(source, unit, row->file, row->line, frame) : 0;
}

/* The place of an inlined call is the line of the function that it was inlined into. */
static int set_calling_line(struct pfl_source *source, struct pfl_scope *unit,
                            struct pfl_scope *call, struct perflet_frame *frame)
{
    if (!call->line) {
        call->line = (uint32_t)pfl_die_number(call->die, DW_AT_call_line, 0);
        call->file = (uint32_t)pfl_die_number(call->die, DW_AT_call_file, UINT32_MAX);
    }
    return set_line(source, unit, call->file, call->line, frame);
}

static struct pfl_scope *unit_of(struct pfl_scope *scope)
{
    while (scope->parent->parent)
        scope = scope->parent;
    return scope;
}

int pfl_source_find(struct pfl_source *source, uint64_t address, bool name_outermost,
                    pfl_frame_list *frames)
{
    struct pfl_scope *scope;
    int result = pfl_scopes_find(&source->root, &source->split, address, &scope);
    if (result < 0 || scope == &source->root)
        return result;
    struct pfl_scope *unit = unit_of(scope);

    struct perflet_frame frame = {0};
    result = source->has_lines ? set_own_line(source, unit, address, &frame) : 0;
    for (; result == 0 && scope != unit && scope->parent != unit; scope = scope->parent) {
        if (set_function(source, unit, scope, true, &frame) < 0 ||
            (frame.function && !pfl_vector_push(frames, frame)))
            return -ENOMEM;
        frame = (struct perflet_frame){0};
        result = source->has_lines ? set_calling_line(source, unit, scope, &frame) : 0;
    }
    if (result == 0 && scope != unit)
        result = set_function(source, unit, scope, name_outermost, &frame);
    return result == 0 && pfl_vector_push(frames, frame) ? 0 : -ENOMEM;
}

/* Moves from a call site that returns to `address` to the function that it calls. */
static bool follow_call(Dwarf_Die *die, uint64_t address)
{
    bool is_gnu = dwarf_tag(die) == DW_TAG_GNU_call_site;
    Dwarf_Attribute attribute;
    Dwarf_Addr returns_to;
    return (is_gnu || dwarf_tag(die) == DW_TAG_call_site) &&
           dwarf_formaddr(dwarf_attr(die, is_gnu ? DW_AT_low_pc : DW_AT_call_return_pc, &attribute),
                          &returns_to) == 0 &&
           returns_to == address &&
           pfl_die_follow(die, is_gnu ? DW_AT_abstract_origin : DW_AT_call_origin);
}

int pfl_source_callee(struct pfl_source *source, uint64_t address,
                      const struct pfl_function_name **callee)
{
    struct pfl_scope *scope;
    *callee = NULL;
    int result = pfl_scopes_find(&source->root, &source->split, address - 1, &scope);
    if (result < 0 || scope == &source->root || scope->parent == &source->root)
        return result;
    struct pfl_scope *unit = unit_of(scope);
    while (scope->parent != unit)
        scope = scope->parent;

    struct pfl_die_walk walk;
    for (Dwarf_Die *die = pfl_die_walk_begin(&walk, &scope->die); die;
         die = pfl_die_walk_next(&walk, true)) {
        if (follow_call(die, address)) {
            *callee = pfl_function_names_get(&source->names, unit, *die, true);
            return *callee ? 0 : -ENOMEM;
        }
    }
    return 0;
}

int pfl_source_scope(struct pfl_source *source, uint64_t address, struct pfl_scope **innermost)
{
    return pfl_scopes_find(&source->root, &source->split, address, innermost);
}

int pfl_source_discriminators(struct pfl_source *source, struct pfl_scope *unit,
                              struct pfl_lines *lines)
{
    struct pfl_line_sections sections =
        pfl_dwarf_file_lines(&source->own, source->own_lines.notices);
    return pfl_lines_read_discriminators(
        lines, &sections,
        pfl_dwarf_file_offset(&source->own, &unit->die, DW_AT_stmt_list, UINT64_MAX));
}
