#include "profile/locator.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* perf shows the path of a module whose build id it has, and else the name that it runs under. */
static const char *module_label(struct pfl_locator *locator, const struct perflet_mmap *mapping)
{
    if (mapping->build_id.size || mapping->filename[0] == '[')
        return pfl_pool_string(&locator->strings, mapping->filename);
    const char *file = pfl_text_base_name(mapping->filename);
    char label[80];
    snprintf(label, sizeof label, "[%.*s]", (int)strcspn(file, "."), file);
    for (char *dash = label; (dash = strchr(dash, '-'));)
        *dash = '_';
    return pfl_pool_string(&locator->strings, label);
}

int pfl_locator_add_module(struct pfl_locator *locator, const struct perflet_mmap *mapping)
{
    if (pfl_text_starts_with(mapping->filename, PFL_KERNEL_MAPPING) ||
        (mapping->filename[0] != '/' && mapping->filename[0] != '['))
        return 0;
    struct pfl_module module = {mapping->addr, mapping->addr + mapping->len,
                                module_label(locator, mapping)};
    locator->modules_are_sorted = false;
    return module.name && pfl_vector_push(&locator->modules, module) ? 0 : -ENOMEM;
}

const struct pfl_module *pfl_locator_module(struct pfl_locator *locator, uint64_t address)
{
    if (!locator->modules_are_sorted)
        pfl_vector_sort_by_key(&locator->modules);
    locator->modules_are_sorted = true;
    size_t count = pfl_vector_count_up_to(&locator->modules, address);
    const struct pfl_module *module = count ? &locator->modules.items[count - 1] : NULL;
    return module && address < module->end ? module : NULL;
}

/* perf calls anonymous code by the file in which a JIT compiler would describe it. */
static const char *label_of(struct pfl_locator *locator, const struct pfl_binary *binary,
                            uint64_t address)
{
    if (binary->kind == PFL_BINARY_KERNEL) {
        const struct pfl_module *module = pfl_locator_module(locator, address);
        return module ? module->name : PFL_KERNEL_MAPPING;
    }
    if (strcmp(binary->path, "[anon]") != 0 || !binary->identity.inode)
        return binary->path;
    char path[48];
    snprintf(path, sizeof path, "/tmp/perf-%" PRIu64 ".map", binary->identity.inode);
    return pfl_pool_string(&locator->strings, path);
}

/* NULL without memory. */
static const struct perflet_frame *name(struct pfl_locator *locator, struct pfl_binary *binary,
                                        uint64_t offset)
{
    struct pfl_names *names = pfl_name_set_get(&locator->names, binary);
    const struct perflet_frame *frame = names ? pfl_names_find(names, offset) : NULL;
    if (!names || frame)
        return frame;

    struct pfl_resolver *resolver = pfl_map_get_pointer(&locator->resolvers, binary->index);
    if (!resolver && binary->kind == PFL_BINARY_KERNEL)
        locator->options.kernel_id = pfl_binaries_kernel_id(locator->binaries);
    if (!resolver &&
        (pfl_resolver_open(names, &locator->options, locator->notices, &resolver) < 0 ||
         !pfl_map_set_pointer(&locator->resolvers, binary->index, resolver))) {
        pfl_resolver_close(resolver);
        return NULL;
    }
    return pfl_resolver_resolve(resolver, offset) < 0 ? NULL : pfl_names_find(names, offset);
}

const struct perflet_place *pfl_locator_look_up(struct pfl_locator *locator,
                                                const struct pfl_space *space, uint64_t address,
                                                unsigned flags)
{
    uint64_t inside = address - ((flags & PFL_ADDRESS_IS_RETURN) != 0);
    bool in_kernel = flags & PFL_ADDRESS_IN_KERNEL;
    const struct pfl_mapping *mapping =
        in_kernel || (flags & PFL_ADDRESS_IN_GUEST) ? NULL : pfl_space_find(space, inside);
    struct pfl_binary *binary =
        mapping ? mapping->binary
                : pfl_binaries_get(locator->binaries,
                                   in_kernel ? PFL_KERNEL_PATH : PFL_UNKNOWN_PATH, NULL);
    if (!binary || !pfl_vector_reserve(&locator->list, locator->list.count + 1))
        return NULL;

    uint64_t bias = mapping ? mapping->bias : 0;
    uint64_t shown = binary->kind == PFL_BINARY_MEMORY ? address : address - bias;
    uint64_t key[] = {binary->index, inside - bias, shown};
    int index = pfl_pool_find(&locator->keys, key, sizeof key);
    if (index >= 0)
        return locator->list.items[index];

    struct perflet_place *place = pfl_arena_allocate(&locator->arena, sizeof *place);
    if (!place)
        return NULL;
    *place = (struct perflet_place){locator->list.count, label_of(locator, binary, inside), shown,
                                    NULL, 0};
    if (locator->wants_names && (place->frame = name(locator, binary, inside - bias)))
        place->function_offset = place->frame->function_offset + (address - inside);
    if (!place->binary || (locator->wants_names && !place->frame) ||
        pfl_pool_add(&locator->keys, key, sizeof key) < 0)
        return NULL;
    return locator->list.items[locator->list.count++] = place;
}

void pfl_locator_free(struct pfl_locator *locator)
{
    for (size_t i = 0; i < locator->resolvers.capacity; i++)
        pfl_resolver_close((struct pfl_resolver *)(uintptr_t)locator->resolvers.slots[i].value);
    pfl_map_free(&locator->resolvers);
    pfl_name_set_free(&locator->names);
    pfl_vector_free(&locator->modules);
    pfl_pool_free(&locator->keys);
    pfl_pool_free(&locator->strings);
    pfl_vector_free(&locator->list);
    pfl_arena_free(&locator->arena);
}
