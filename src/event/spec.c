#include "event/spec.h"

#include "event/generic.h"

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

bool pfl_spec_is(const struct pfl_spec *spec, const char *name)
{
    uint32_t type;
    uint64_t config;
    if (!pfl_attr_is_generic(&spec->attr.known))
        return spec->alias && strcmp(spec->alias, name) == 0;
    return pfl_generic_find(name, &type, &config) && type == spec->attr.known.type &&
           config == (uint32_t)spec->attr.known.config;
}

union perflet_attr pfl_spec_for_kernel(const struct pfl_spec *spec)
{
    union perflet_attr attr = spec->attr;
    if (spec->stand_in.state == PFL_STAND_IN_FOUND && pfl_attr_is_generic(&attr.known)) {
        attr.known.type = spec->pmu->type;
        attr.known.config = spec->stand_in.config;
    }
    return attr;
}

void pfl_specs_free(struct pfl_specs *specs)
{
    pfl_vector_free(&specs->list);
    pfl_vector_free(&specs->pmus);
    pfl_arena_free(&specs->arena);
}
