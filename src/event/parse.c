#include "event/parse.h"

#include "base/error.h"
#include "base/text.h"
#include "event/names.h"
#include "event/pmu_event.h"
#include "event/probe.h"
#include "event/terms.h"
#include "event/topdown.h"
#include "event/tracepoint.h"

#include <ctype.h>

/* Where letter case makes no difference in perf, both are taken. */
#define MODIFIERS "uUkKhiIgGHpPsSdDwWeE"

static bool are_modifiers(const char *text)
{
    return *text && !text[strspn(text, MODIFIERS)];
}

static int refuse_modifiers(const char *name, const char *letters, struct perflet_error *error)
{
    pfl_error_set(error, EINVAL, "'%s' cannot have the modifiers '%s'", name, letters);
    pfl_error_remedy(error,
                     "after one colon come u, k, h, I, G, H, p (up to three), P, S, D, W or e");
    return -EINVAL;
}

static int apply_modifiers(struct pfl_spec *spec, const char *letters, struct perflet_error *error)
{
    struct perf_event_attr *attr = &spec->attr.known;
    size_t precision = attr->precise_ip;
    for (const char *at = letters; *at; at++)
        precision += *at == 'p';
    if (!are_modifiers(letters) || precision > 3)
        return refuse_modifiers(spec->event.name, letters, error);

    if (strpbrk(letters, "uUkKh")) { /* a group's levels add to those of its members */
        attr->exclude_user = !strpbrk(letters, "uU") && (!spec->levels_given || attr->exclude_user);
        attr->exclude_kernel =
            !strpbrk(letters, "kK") && (!spec->levels_given || attr->exclude_kernel);
        attr->exclude_hv = !strchr(letters, 'h') && (!spec->levels_given || attr->exclude_hv);
        spec->levels_given = true;
    }
    if (strpbrk(letters, "gGH")) {
        attr->exclude_guest = !strpbrk(letters, "gG");
        attr->exclude_host = !strchr(letters, 'H');
    }
    spec->most_precise |= strchr(letters, 'P') != NULL;
    attr->precise_ip = spec->most_precise ? 3 : precision & 3;
    attr->exclude_idle |= strpbrk(letters, "iI") != NULL;
    attr->pinned |= strpbrk(letters, "dD") != NULL;
    attr->exclusive |= strpbrk(letters, "eE") != NULL;
    attr->sample_type |= strpbrk(letters, "sS") ? PERF_SAMPLE_READ : 0;
    spec->is_weak |= strpbrk(letters, "wW") != NULL;
    return 0;
}

/* Applies modifiers to the events from `first` on, and shows them in their names. */
static int modify(struct pfl_specs *specs, size_t first, const char *letters,
                  struct perflet_error *error)
{
    for (size_t i = first; letters && i < specs->list.count; i++) {
        struct pfl_spec *spec = &specs->list.items[i];
        const char *name = spec->event.name;
        int result = apply_modifiers(spec, letters, error);
        if (result < 0)
            return result;
        if (spec->has_own_name)
            continue;
        bool joins = spec->has_modifiers || name[strlen(name) - 1] == '/';
        spec->has_modifiers = true;
        spec->event.name =
            pfl_arena_format(&specs->arena, "%s%s%s", name, joins ? "" : ":", letters);
        if (!spec->event.name)
            return pfl_fail_memory(error);
    }
    return 0;
}

static int ask_caller(struct pfl_specs *specs, const char *name, struct perflet_error *error)
{
    union perflet_attr attr = {.bytes = {0}};
    if (!specs->options.resolve || !specs->options.resolve(name, &attr, specs->options.context))
        return 0;
    return pfl_pmu_add_attr(specs, name, &attr, error);
}

/* Appends the events of a name without terms or modifiers. */
static int look_up(struct pfl_specs *specs, const char *name, struct perflet_error *error)
{
    char *second = pfl_arena_copy(&specs->arena, name, strlen(name));
    if (!second)
        return pfl_fail_memory(error);
    char *first = pfl_text_lower(strsep(&second, ":"));

    uint32_t type;
    uint64_t config;
    if (second && pfl_generic_find(first, &type, &config))
        return refuse_modifiers(first, second, error);
    if (!second && strcmp(first, "topdown") == 0)
        return pfl_topdown_add(specs, error);
    int count = 0;
    if (!second)
        count = pfl_pmu_add_generic(specs, first, error) ?: pfl_pmu_add_alias(specs, first, error);
    else if (!strchr(second, ':'))
        count = pfl_tracepoint_add(specs, first, second, error);

    /* A vendor's name can have one colon too, so failing to read tracefs is not the end. */
    int from_caller = count == 0 || (count < 0 && second) ? ask_caller(specs, name, error) : 0;
    count = from_caller ? from_caller : count;
    return count ? count : pfl_fail(error, ENOENT, "there is no event named '%s'", name);
}

/* "pmu/terms/" or "event/terms/". */
static int look_up_with_terms(struct pfl_specs *specs, char *name, const char *terms,
                              struct perflet_error *error)
{
    size_t first = specs->list.count;
    int result = pfl_pmu_add_named(specs, pfl_text_lower(name), terms, error);
    if (result != 0)
        return result;
    result = look_up(specs, name, error);
    if (result == -ENOENT)
        pfl_error_set(error, ENOENT, "this machine has no PMU or event named '%s'", name);
    for (size_t i = first; result >= 0 && i < specs->list.count; i++)
        result = pfl_terms_apply(specs, NULL, terms, &specs->list.items[i], error);
    return result;
}

static int parse_named(struct pfl_specs *specs, char *text, struct perflet_error *error)
{
    size_t first = specs->list.count;
    const char *whole = pfl_arena_copy(&specs->arena, text, strlen(text));
    if (!whole)
        return pfl_fail_memory(error);
    char *modifiers = text;
    char *name = strsep(&modifiers, "/");
    char *terms = strsep(&modifiers, "/");
    if (terms && !modifiers)
        return pfl_fail(error, EINVAL, "'%s' lacks the slash that ends its terms", whole);

    char *colon = terms ? NULL : strrchr(name, ':');
    if (colon && are_modifiers(colon + 1) && colon > name) {
        *colon = '\0';
        modifiers = colon + 1;
    }
    int result =
        terms ? look_up_with_terms(specs, name, terms, error) : look_up(specs, name, error);
    if (result == -ENOENT && !pfl_names_suggest(specs, terms ? whole : name, error))
        pfl_error_remedy(error, "see which events this machine has");
    if (modifiers)
        modifiers += *modifiers == ':';
    return result < 0 ? result
                      : modify(specs, first, modifiers && *modifiers ? modifiers : NULL, error);
}

/* Where the terms of "mem:0x1000/8:w/period=1/u" begin, or else where a probe's name ends. */
static size_t probe_length(const char *text)
{
    size_t length = strcspn(text, ",{}");
    const char *sign = strncasecmp(text, "mem", 3) == 0 ? memchr(text, '=', length) : NULL;
    const char *slash = sign ? memrchr(text, '/', (size_t)(sign - text)) : NULL;
    return slash ? (size_t)(slash - text) : length;
}

static int parse_probe_event(struct pfl_specs *specs, char *text, struct perflet_error *error)
{
    char *after = text + probe_length(text);
    char *terms = NULL;
    if (*after == '/') {
        *after++ = '\0';
        terms = strsep(&after, "/");
        if (!after)
            return pfl_fail(error, EINVAL, "'%s' lacks the slash that ends its terms", text);
    }
    char *modifiers = NULL;
    int result = pfl_probe_add(specs, pfl_text_trim(text), &modifiers, error);
    if (result < 0)
        return result;
    struct pfl_spec *spec = &specs->list.items[specs->list.count - 1];
    if (terms)
        result = pfl_terms_apply(specs, NULL, pfl_text_drop_spaces(terms), spec, error);
    if (result == 0 && modifiers)
        result = apply_modifiers(spec, modifiers, error);
    return result == 0 && *pfl_text_drop_spaces(after) ? apply_modifiers(spec, after, error)
                                                       : result;
}

/* The length of the event at `text`. Commas between slashes belong to it. */
static size_t event_length(const char *text)
{
    size_t length = pfl_probe_is_named(text) ? probe_length(text) : strcspn(text, ",{}/");
    if (text[length] != '/')
        return length;
    length += 1 + strcspn(text + length + 1, "/");
    return length + strcspn(text + length, ",{}");
}

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static int parse_event(struct pfl_specs *specs, const char **at, struct perflet_error *error)
{
    *at = skip_spaces(*at);
    size_t length = event_length(*at);
    char *text = pfl_arena_copy(&specs->arena, *at, length);
    if (!text)
        return pfl_fail_memory(error);
    *at += length;
    specs->origins++;
    if (!length)
        return pfl_fail(error, EINVAL, "the name of an event is missing");
    return pfl_probe_is_named(text) ? parse_probe_event(specs, text, error)
                                    : parse_named(specs, pfl_text_drop_spaces(text), error);
}

/* The PMU that a member brings its group to, where there is a choice; else NULL. */
static const struct pfl_pmu *home_of(const struct pfl_spec *spec)
{
    return spec->is_part ? spec->pmu : pfl_spec_core_type(spec);
}

static bool is_first_of_its_pmu(const struct pfl_specs *specs, size_t first, size_t index)
{
    for (size_t i = first; i < index; i++)
        if (home_of(&specs->list.items[i]) == home_of(&specs->list.items[index]))
            return false;
    return home_of(&specs->list.items[index]);
}

/* Appends the members from `first` up to `end` that can be in a group on `pmu`. */
static int copy_group(struct pfl_specs *specs, size_t first, size_t end, const struct pfl_pmu *pmu,
                      struct perflet_error *error)
{
    size_t leader = first + specs->list.count - end;
    for (size_t i = first; i < end; i++) {
        struct pfl_spec member = specs->list.items[i];
        if (member.pmu != pmu && home_of(&member))
            continue;
        if (!member.pmu || !member.pmu->cpus) {
            member.event.name =
                pfl_arena_format(&specs->arena, "%s/%s/", pmu->name, member.event.name);
            member.is_part = true;
            pfl_spec_tie(&member, pmu);
        }
        member.event.leader = leader;
        if (!member.event.name || !pfl_vector_push(&specs->list, member))
            return pfl_fail_memory(error);
    }
    return 0;
}

/* A group cannot span PMUs, so one whose members exist on several becomes a group for each. */
static int form_group(struct pfl_specs *specs, size_t first, struct perflet_error *error)
{
    size_t end = specs->list.count;
    for (size_t i = first; i < end; i++) {
        specs->list.items[i].event.leader = first;
        if (is_first_of_its_pmu(specs, first, i) &&
            copy_group(specs, first, end, specs->list.items[i].pmu, error) < 0)
            return -ENOMEM;
    }
    if (specs->list.count > end) {
        memmove(specs->list.items + first, specs->list.items + end,
                (specs->list.count - end) * sizeof *specs->list.items);
        specs->list.count -= end - first;
    }
    return 0;
}

static int parse_group(struct pfl_specs *specs, const char **at, struct perflet_error *error)
{
    size_t first = specs->list.count;
    int result;
    do {
        ++*at;
        result = parse_event(specs, at, error);
    } while (result == 0 && **at == ',');
    if (result < 0)
        return result;
    if (*(*at)++ != '}')
        return pfl_fail(error, EINVAL, "a group lacks its closing brace");

    *at = skip_spaces(*at);
    if (**at == ':') {
        size_t length = strcspn(++*at, ",");
        char *modifiers = pfl_arena_copy(&specs->arena, *at, length);
        *at += length;
        result = modifiers ? modify(specs, first, pfl_text_drop_spaces(modifiers), error)
                           : pfl_fail_memory(error);
    }
    return result < 0 ? result : form_group(specs, first, error);
}

int pfl_specs_parse(struct pfl_specs *specs, const char *text, struct perflet_error *error)
{
    const char *at = text;
    do {
        at = skip_spaces(at);
        int result = *at == '{' ? parse_group(specs, &at, error) : parse_event(specs, &at, error);
        if (specs->shortage) {
            pfl_error_set_system(error, specs->shortage, "cannot look up '%s'", text);
            return -specs->shortage;
        }
        if (result < 0)
            return result;
        if (*at && *at != ',')
            return pfl_fail(error, EINVAL, "in '%s', '%s' is out of place", text, at);
    } while (*at++);
    return 0;
}
