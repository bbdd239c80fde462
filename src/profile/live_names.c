#include "profile/live_names.h"

#include "base/clock.h"
#include "binary/jit_files.h"
#include "symbol/resolver.h"

#include <errno.h>

#define KEPT_UNUSED (30 * PFL_SECOND)

enum {
    JIT_REST = 20, /* between readings of a process's names, in times as long as one takes */
};

struct tables {
    struct pfl_name_set set; /* of one binary */
    struct pfl_resolver *resolver;
    uint64_t used, expires;
};

static void free_tables(struct tables *tables)
{
    if (!tables)
        return;
    pfl_resolver_close(tables->resolver);
    pfl_name_set_free(&tables->set);
    free(tables);
}

void pfl_live_names_drop(struct pfl_live_names *names, const struct pfl_binary *binary)
{
    struct tables *tables = pfl_map_get_pointer(&names->by_binary, binary->index);
    if (tables)
        pfl_map_remove(&names->by_binary, binary->index);
    free_tables(tables);
}

void pfl_live_names_free(struct pfl_live_names *names)
{
    for (size_t i = 0; i < names->by_binary.capacity; i++)
        free_tables((struct tables *)(uintptr_t)names->by_binary.slots[i].value);
    pfl_map_free(&names->by_binary);
}

static void unload_jit(struct pfl_jit *jit)
{
    pfl_vector_free(&jit->functions);
    pfl_vector_free(&jit->reuses);
    pfl_vector_free(&jit->growth);
    pfl_arena_free(&jit->texts);
    jit->texts = (struct pfl_arena){0};
    jit->remark = NULL;
    jit->is_loaded = false;
}

/* NULL without memory. */
static struct tables *open_tables(struct pfl_live_names *names, struct perflet_profile *profile,
                                  struct pfl_binary *binary)
{
    struct pfl_resolver_options options = {.kernel_text = profile->kernel_text};
    uint64_t began = pfl_now();
    if (binary->jit) {
        pfl_jit_files_watch(binary->jit);
        unload_jit(binary->jit);
    }
    struct tables *tables = calloc(1, sizeof *tables);
    struct pfl_names *own = tables ? pfl_name_set_get(&tables->set, binary) : NULL;
    if (!own || pfl_resolver_open(own, &options, &profile->notices, &tables->resolver) < 0 ||
        !pfl_map_set_pointer(&names->by_binary, binary->index, tables)) {
        free_tables(tables);
        return NULL;
    }
    tables->expires = binary->jit ? began + JIT_REST * (pfl_now() - began) : UINT64_MAX;
    return tables;
}

/* Of the functions that had an address in turn, the last stands for all. */
static uint64_t jit_offset(const struct pfl_jit *jit, uint64_t address)
{
    for (size_t i = pfl_jit_find(jit, address) ? 0 : jit->reuses.count; i--;) {
        const struct pfl_jit_reuse *reuse = &jit->reuses.items[i];
        if (address - reuse->start < reuse->size)
            return reuse->offset + address - reuse->start;
    }
    return address;
}

static int name_location(struct tables *tables, struct pfl_location *location)
{
    struct pfl_binary *binary = location->binary;
    const struct pfl_names *own = pfl_name_set_get(&tables->set, binary);
    uint64_t offset = binary->jit ? jit_offset(binary->jit, location->offset) : location->offset;
    if (!pfl_names_find(own, offset) && pfl_resolver_resolve(tables->resolver, offset) < 0)
        return -ENOMEM;
    location->frame = pfl_names_find(own, offset);
    return 0;
}

int pfl_live_names_update(struct pfl_live_names *names, struct perflet_profile *profile)
{
    uint64_t now = pfl_now();
    pfl_vector_each (entry, &profile->binaries.list) {
        struct pfl_binary *binary = *entry;
        const struct tables *tables = pfl_map_get_pointer(&names->by_binary, binary->index);
        if (!tables)
            continue;
        bool is_unused = now - tables->used > KEPT_UNUSED;
        if (is_unused || now > tables->expires || pfl_binary_is_rewritten(binary))
            pfl_live_names_drop(names, binary);
        if (is_unused && binary->jit)
            unload_jit(binary->jit);
    }

    pfl_vector_each (location, &profile->locations) {
        struct tables *tables = pfl_map_get_pointer(&names->by_binary, location->binary->index);
        if (!tables)
            tables = open_tables(names, profile, location->binary);
        if (!tables || name_location(tables, location) < 0)
            return -ENOMEM;
        tables->used = now;
    }
    return 0;
}
