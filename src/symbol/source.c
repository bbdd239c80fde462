#include "symbol/source.h"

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
    struct pfl_map paths; /* by the place of libdw's string */
};

/*
 * libdw would inflate each section that it knows, cannot inflate zstd, and would take a shared file
 * from any build. So it is shown only what names need, ready to read.
 */
static Dwarf *open_dwarf(const struct pfl_image *image, struct pfl_notices *notices)
{
    static const char *const needed[] = {"info",        "abbrev", "line",   "line_str", "str",
                                         "str_offsets", "addr",   "ranges", "rnglists"};
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *at = NULL; (at = pfl_image_next_section(image, at, &header, &name));) {
        bool is_dwarf = pfl_text_starts_with(name, ".debug_") && header.sh_type != SHT_NOBITS;
        bool is_needed = false;
        for (size_t i = 0; is_dwarf && i < PFL_COUNT(needed); i++)
            is_needed |= strcmp(name + strlen(".debug_"), needed[i]) == 0;

        struct pfl_cursor bytes;
        char reason[96];
        int result = is_needed ? pfl_section_bytes(image, at, &bytes) : 0;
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

int pfl_source_open(const struct pfl_image *image, const struct pfl_search_paths *paths,
                    struct pfl_pool *pool, struct pfl_notices *notices, struct pfl_source **opened)
{
    GElf_Shdr header;
    *opened = NULL;
    if (!pfl_image_section(image, ".debug_info", &header) &&
        !pfl_image_section(image, ".zdebug_info", &header))
        return 0;

    struct pfl_source *source = calloc(1, sizeof *source);
    if (!source)
        return -ENOMEM;
    source->pool = pool;
    source->notices = notices;
    source->shared_image = pfl_debug_file_find_shared(image, paths, notices);
    source->shared_dwarf = source->shared_image ? open_dwarf(source->shared_image, notices) : NULL;
    source->dwarf = open_dwarf(image, notices);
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
    pfl_map_free(&source->paths);
    dwarf_end(source->dwarf);
    dwarf_end(source->shared_dwarf);
    pfl_image_close(source->shared_image);
    free(source);
}

static void note_missing_half(struct pfl_source *source, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Die split;
    uint8_t type;
    if (source->notices &&
        dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && !split.addr) {
        const char *name =
            dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute)
                                 ?: dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
        pfl_notices_add(source->notices,
                        "inlined calls are missing: split DWARF such as %s was not found",
                        name ? name : "a .dwo file");
        source->notices = NULL;
    }
}

static int set_function(struct pfl_source *source, Dwarf_Die *die, struct perflet_frame *frame)
{
    /* All inlined copies of a function share their origin, and so its name. */
    Dwarf_Attribute reference;
    Dwarf_Die origin;
    if (!dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &reference), &origin))
        origin = *die;
    const char *name = pfl_map_get_pointer(&source->names, (uintptr_t)origin.addr);
    if (!name) {
        name = pfl_die_name(source->pool, &origin);
        if (!name || !pfl_map_set_pointer(&source->names, (uintptr_t)origin.addr, name))
            return -ENOMEM;
    }
    frame->function = *name ? name : NULL;
    return 0;
}

static int set_file(struct pfl_source *source, Dwarf_Die *unit, const char *name,
                    struct perflet_frame *frame)
{
    frame->file = name ? pfl_map_get_pointer(&source->paths, (uintptr_t)name) : NULL;
    if (frame->file || !name)
        return 0;

    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    char path[PATH_MAX];
    bool joined = *name != '/' && directory && *directory == '/' &&
                  snprintf(path, sizeof path, "%s/%s", directory, name) < PATH_MAX;
    frame->file = pfl_pool_string(source->pool, joined ? path : name);
    return frame->file && pfl_map_set_pointer(&source->paths, (uintptr_t)name, frame->file)
               ? 0
               : -ENOMEM;
}

static int set_own_line(struct pfl_source *source, Dwarf_Die *unit, uint64_t address,
                        struct perflet_frame *frame)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    if (!row || dwarf_lineno(row, &line) != 0)
        return 0;
    frame->line = (uint32_t)line;
    return set_file(source, unit, dwarf_linesrc(row, NULL, NULL), frame);
}

/* The place of an inlined call is the line of the function that it was inlined into. */
static int set_calling_line(struct pfl_source *source, Dwarf_Die *unit, Dwarf_Die *call,
                            struct perflet_frame *frame)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0)
        frame->line = (uint32_t)number;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return 0;
    return set_file(source, unit, dwarf_filesrc(files, (size_t)number, NULL, NULL), frame);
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
    result = set_own_line(source, &unit->die, address, &frame);
    for (; result == 0 && scope != unit && scope->parent != unit; scope = scope->parent) {
        if (set_function(source, &scope->die, &frame) < 0 ||
            (frame.function && !pfl_vector_push(frames, frame)))
            return -ENOMEM;
        frame = (struct perflet_frame){0};
        result = set_calling_line(source, &unit->die, &scope->die, &frame);
    }
    if (result == 0 && scope != unit && name_outermost)
        result = set_function(source, &scope->die, &frame);
    return result == 0 && pfl_vector_push(frames, frame) ? 0 : -ENOMEM;
}
