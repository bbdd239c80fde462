/* Offers the names of an ELF file to the name cache, which asks by offsets in the file. */
#include "binary/provider.h"

#include "binary/data_key.h"
#include "symbol/elf_names.h"

#include <errno.h>

struct elf_state {
    const struct pfl_image *image;
    struct pfl_debug_files kept;
    struct pfl_elf_names *names;
};

const char *pfl_source_name(struct pfl_pool *strings, const char *symbol)
{
    return pfl_demangle(strings, symbol);
}

static void close_names(void *opened)
{
    struct elf_state *state = opened;
    pfl_elf_names_close(state->names);
    pfl_debug_files_close(&state->kept);
    free(state);
}

static int open_names(const struct pfl_subject *subject, void **opened)
{
    if (!subject->image)
        return 0;
    struct elf_state *state = calloc(1, sizeof *state);
    if (!state)
        return -ENOMEM;
    state->image = subject->image;
    state->kept = pfl_binary_share_debug_files(subject->binary);
    struct pfl_elf_names_options options = {
        .image = subject->image,
        .frames = &subject->frames,
        .search = {.path = subject->binary->path,
                   .paths = subject->binary->paths,
                   .kept = state->kept},
        .pool = subject->strings,
        .notices = subject->notices,
        .skips_lines = subject->skips_lines,
        .skips_inlined = subject->skips_inlined,
    };
    int result = pfl_elf_names_open(&options, &state->names);
    if (result < 0)
        close_names(state);
    else
        *opened = state;
    return result;
}

static int find(void *opened, uint64_t offset, pfl_frame_list *frames)
{
    struct elf_state *state = opened;
    uint64_t address;
    if (pfl_image_address(state->image, offset, &address))
        return pfl_elf_names_find(state->names, address, frames);
    return pfl_data_key_address(state->image, offset, &address)
               ? pfl_elf_names_variable(state->names, address, frames)
               : 0;
}

static int find_callee(void *opened, uint64_t offset, struct perflet_frame *callee)
{
    struct elf_state *state = opened;
    uint64_t address;
    return pfl_image_address(state->image, offset, &address)
               ? pfl_elf_names_callee(state->names, address, callee)
               : 0;
}

static bool knows_more(const struct pfl_subject *subject, bool has_names)
{
    if (!subject->image || !has_names)
        return subject->image;
    if (pfl_debug_file_has_dwarf(subject->image))
        return false;
    struct pfl_image *debug_file = pfl_debug_file_find(subject->image, subject->binary->path,
                                                       subject->binary->paths, subject->notices);
    bool is_found = debug_file;
    pfl_image_close(debug_file);
    return is_found;
}

static bool is_intact(const void *opened)
{
    const struct elf_state *state = opened;
    return pfl_elf_names_is_intact(state->names);
}

const struct pfl_provider pfl_elf_provider = {
    .open = open_names,
    .find = find,
    .close = close_names,
    .knows_more = knows_more,
    .is_intact = is_intact,
    .find_callee = find_callee,
};
