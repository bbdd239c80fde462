#include "event/spec.h"

#include <stdarg.h>
#include <stdio.h>

struct pfl_spec *pfl_specs_add(struct pfl_specs *specs, uint32_t type, uint64_t config,
                               const char *format, ...)
{
    char name[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    struct pfl_spec spec = {.attr = {.bytes = {0}}, .origin = specs->origins};
    spec.attr.known.type = type;
    spec.attr.known.config = config;
    spec.event = (struct perflet_event){
        .name = pfl_arena_copy(&specs->arena, name, strlen(name)),
        .unit = pfl_attr_unit(&spec.attr.known),
        .scale = 1,
        .leader = specs->list.count,
    };
    bool added = spec.event.name && pfl_vector_push(&specs->list, spec);
    return added ? &specs->list.items[specs->list.count - 1] : NULL;
}

void pfl_specs_free(struct pfl_specs *specs)
{
    pfl_vector_free(&specs->list);
    pfl_vector_free(&specs->pmus);
    pfl_arena_free(&specs->arena);
}
