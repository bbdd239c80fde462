#include "sink/places.h"

#include "base/text.h"
#include "names/folded.h"
#include "perfdata/format.h"
#include "runtime/generated_code.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

void pfl_place_table_clear(struct pfl_place_table *places)
{
    if (places->list.count)
        memset(places->recent, 0, sizeof places->recent);
    pfl_pool_free(&places->keys);
    pfl_vector_free(&places->list);
    pfl_arena_free(&places->arena);
}

void pfl_place_table_free(struct pfl_place_table *places)
{
    places->list.count = 0;
    pfl_place_table_clear(places);
    pfl_vector_free(&places->modules);
    pfl_pool_free(&places->module_names);
}

/* perf shows the path of a module whose build id it has, and else the name that it runs under. */
static const char *module_label(struct pfl_place_table *places, const struct perflet_mmap *mapping)
{
    if (mapping->build_id.size || mapping->filename[0] == '[')
        return pfl_pool_string(&places->module_names, mapping->filename);
    const char *file = pfl_text_base_name(mapping->filename);
    char label[80];
    snprintf(label, sizeof label, "[%.*s]", (int)strcspn(file, "."), file);
    for (char *dash = label; (dash = strchr(dash, '-'));)
        *dash = '_';
    return pfl_pool_string(&places->module_names, label);
}

int pfl_place_table_add_module(struct pfl_place_table *places, const struct perflet_mmap *mapping)
{
    if (pfl_text_starts_with(mapping->filename, PFL_KERNEL_MAPPING) ||
        (mapping->filename[0] != '/' && mapping->filename[0] != '['))
        return 0;
    struct pfl_kernel_module module = {mapping->addr, mapping->addr + mapping->len,
                                       module_label(places, mapping)};
    places->modules_are_sorted = false;
    return module.name && pfl_vector_push(&places->modules, module) ? 0 : -ENOMEM;
}

const struct pfl_kernel_module *pfl_place_table_module(struct pfl_place_table *places,
                                                       uint64_t address)
{
    if (!places->modules_are_sorted)
        pfl_vector_sort_by_key(&places->modules);
    places->modules_are_sorted = true;
    size_t count = pfl_vector_count_up_to(&places->modules, address);
    const struct pfl_kernel_module *module = count ? &places->modules.items[count - 1] : NULL;
    return module && address < module->end ? module : NULL;
}

/* perf calls generated code by the file in which a JIT compiler would describe it. */
static const char *label_of(struct pfl_place_table *places, struct pfl_code_address frame)
{
    if (frame.binary->kind == PFL_BINARY_KERNEL) {
        const struct pfl_kernel_module *module = pfl_place_table_module(places, frame.offset);
        return module ? module->name : PFL_KERNEL_MAPPING;
    }
    return frame.binary->generated ? pfl_arena_format(&places->arena, "/tmp/perf-%" PRIu64 ".map",
                                                      frame.binary->identity.inode)
                                   : frame.binary->path;
}

const struct perflet_place *pfl_place_table_look_up(struct pfl_place_table *places,
                                                    struct pfl_code_address frame, uint64_t time)
{
    uint64_t shown = frame.offset + frame.is_return;
    if (frame.binary->generated)
        frame.binary =
            pfl_generated_locate(frame.binary, &frame.offset, &(struct pfl_validity){.time = time});
    uint64_t key[] = {frame.binary->index, frame.offset, shown};
    int index = pfl_pool_find(&places->keys, key, sizeof key);
    if (index >= 0)
        return places->list.items[index];

    struct perflet_place *place = pfl_arena_allocate(&places->arena, sizeof *place);
    if (!place || !pfl_vector_reserve(&places->list, places->list.count + 1))
        return NULL;
    *place = (struct perflet_place){places->list.count, label_of(places, frame), shown, NULL, 0};
    if (places->names &&
        (place->frame = pfl_name_cache_look_up(places->names, frame.binary, frame.offset)))
        place->function_offset = place->frame->function_offset + frame.is_return;
    if (!place->binary || (places->names && !place->frame) ||
        pfl_pool_add(&places->keys, key, sizeof key) < 0)
        return NULL;
    return places->list.items[places->list.count++] = place;
}

const struct perflet_place *pfl_place_table_choose(struct pfl_place_table *places,
                                                   struct pfl_binary *binary,
                                                   const struct perflet_place *folded,
                                                   const struct perflet_place *caller)
{
    const struct pfl_name_entry *entry = pfl_name_cache_entry(places->names, binary);
    const struct perflet_frame *frame =
        entry ? pfl_folded_choose(entry->resolver->table, folded->frame, caller->frame) : NULL;
    if (!frame || frame == folded->frame)
        return frame ? folded : NULL;
    const void *const key[] = {folded, frame};
    int index = pfl_pool_find(&places->keys, key, sizeof key);
    if (index >= 0)
        return places->list.items[index];

    struct perflet_place *place = pfl_arena_copy(&places->arena, folded, sizeof *folded);
    if (!place || !pfl_vector_reserve(&places->list, places->list.count + 1) ||
        pfl_pool_add(&places->keys, key, sizeof key) < 0)
        return NULL;
    place->index = places->list.count;
    place->frame = frame;
    return places->list.items[places->list.count++] = place;
}
