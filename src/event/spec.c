#include "event/spec.h"

#include "base/error.h"
#include "event/generic.h"

#include <ctype.h>

static int apply_modifiers(struct pfl_spec *spec, const char *letters, struct perflet_error *error)
{
    size_t known = strspn(letters, "ukh");
    if (letters[known] || !known)
        return pfl_fail(error, EINVAL, "'%s' are no modifiers for event '%s'", letters, spec->name);
    spec->attr.known.exclude_user = !strchr(letters, 'u');
    spec->attr.known.exclude_kernel = !strchr(letters, 'k');
    spec->attr.known.exclude_hv = !strchr(letters, 'h');
    spec->levels_given = true;
    return 0;
}

static int add_event(struct pfl_specs *specs, const char *text, size_t length, size_t leader,
                     struct perflet_error *error)
{
    struct pfl_spec spec = {.name = pfl_arena_copy(&specs->arena, text, length), .leader = leader};
    char *name = pfl_arena_copy(&specs->arena, text, length);
    if (!spec.name || !name)
        return pfl_fail_memory(error);

    char *modifiers = name;
    strsep(&modifiers, ":");
    if (!pfl_generic_find(name, &spec))
        return pfl_fail(error, ENOENT, "there is no event named '%s'", name);
    int result = modifiers ? apply_modifiers(&spec, modifiers, error) : 0;
    if (result == 0 && !pfl_vector_push(&specs->list, spec))
        return pfl_fail_memory(error);
    return result;
}

int pfl_specs_parse(struct pfl_specs *specs, const char *text, struct perflet_error *error)
{
    char *at = pfl_arena_allocate(&specs->arena, strlen(text) + 1);
    if (!at)
        return pfl_fail_memory(error);
    for (size_t from = 0, to = 0; text[from]; from++)
        if (!isspace((unsigned char)text[from]))
            at[to++] = (char)tolower((unsigned char)text[from]);

    do {
        bool in_group = *at == '{';
        size_t leader = specs->list.count;
        at += in_group;
        do {
            size_t length = strcspn(at, ",{}");
            int result = add_event(specs, at, length, leader, error);
            if (result < 0)
                return result;
            at += length;
        } while (in_group && *at == ',' && at++);
        if ((in_group && *at++ != '}') || (*at && *at != ','))
            return pfl_fail(error, EINVAL, "the braces in '%s' do not match", text);
    } while (*at++);
    return 0;
}

void pfl_specs_free(struct pfl_specs *specs)
{
    pfl_vector_free(&specs->list);
    pfl_arena_free(&specs->arena);
}
