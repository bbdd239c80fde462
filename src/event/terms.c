#include "event/terms.h"

#include "base/error.h"
#include "base/text.h"
#include "event/pmu.h"

#include <inttypes.h>
#include <locale.h>
#include <strings.h>

struct term {
    char *key;
    const char *value; /* NULL if it has none */
};

static struct term take_term(char **terms)
{
    char *value = strsep(terms, ",");
    char *key = pfl_text_lower(strsep(&value, "="));
    return (struct term){key, value};
}

static int read_value(struct term term, const struct pfl_spec *spec, uint64_t *value,
                      struct perflet_error *error)
{
    *value = 1;
    if (!term.value || pfl_text_number(term.value, value))
        return 0;
    return pfl_fail(error, EINVAL, "in '%s', the term '%s' takes a number, not '%s'",
                    spec->event.name, term.key, term.value);
}

/* Spreads a value over the bits that a format such as "config:0-7,32-35" names. */
static int deposit(char *format, struct term term, struct pfl_spec *spec,
                   struct perflet_error *error)
{
    uint64_t value;
    uint64_t word;
    const char *field = strsep(&format, ":");
    if (read_value(term, spec, &value, error) < 0)
        return -EINVAL;
    if (!format || perflet_attr_get(&spec->attr.known, field, &word) < 0)
        return pfl_fail(error, EOPNOTSUPP, "the term '%s' is in the unknown field '%s'", term.key,
                        field);

    unsigned width = 0;
    for (char *range; (range = strsep(&format, ","));) {
        unsigned long first = strtoul(range, &range, 10);
        unsigned long last = *range == '-' ? strtoul(range + 1, NULL, 10) : first;
        for (unsigned long bit = first; bit <= last && bit < 64; bit++, value >>= 1, width++)
            word = (word & ~(1ULL << bit)) | (value & 1) << bit;
    }
    if (value || perflet_attr_set(&spec->attr, field, word) < 0)
        return pfl_fail(error, ERANGE, "in '%s', %s does not fit the %u bits of '%s'",
                        spec->event.name, term.value, width, term.key);
    return 0;
}

static int apply_common(struct term term, struct pfl_spec *spec, struct perflet_error *error)
{
    uint64_t value;
    if (strcmp(term.key, "name") == 0 && term.value && *term.value) {
        spec->event.name = term.value;
        spec->has_own_name = true;
        return 0;
    }
    bool is_rate = strcmp(term.key, "freq") == 0 || strcmp(term.key, "period") == 0;
    if (is_rate)
        spec->attr.known.freq = term.key[0] == 'f';
    for (char *dash = term.key; (dash = strchr(dash, '-'));)
        *dash = '_';
    const char *field = is_rate ? "sample_period" : term.key;
    if (perflet_attr_get(&spec->attr.known, field, &value) < 0)
        return pfl_fail(error, ENOENT, "in '%s', there is no event or term '%s'", spec->event.name,
                        term.key);
    if (read_value(term, spec, &value, error) < 0)
        return -EINVAL;
    if (perflet_attr_set(&spec->attr, field, value) < 0)
        return pfl_fail(error, ERANGE, "in '%s', %" PRIu64 " is too large for '%s'",
                        spec->event.name, value, field);
    return 0;
}

static int apply_plain(struct pfl_specs *specs, const struct pfl_pmu *pmu, struct term term,
                       struct pfl_spec *spec, struct perflet_error *error)
{
    char format[512];
    return pfl_pmu_read(specs, pmu, "format", term.key, "", &format)
               ? deposit(format, term, spec, error)
               : apply_common(term, spec, error);
}

static int read_scale(struct pfl_specs *specs, const struct pfl_pmu *pmu, const char *alias,
                      struct pfl_spec *spec, struct perflet_error *error)
{
    char line[512];
    if (pfl_pmu_read(specs, pmu, "events", alias, ".scale", &line)) {
        locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL); /* the caller's may want a comma */
        if (!plain)
            return pfl_fail_memory(error);
        spec->event.scale = strtod_l(line, NULL, plain);
        freelocale(plain);
    }
    if (pfl_pmu_read(specs, pmu, "events", alias, ".unit", &line))
        spec->event.unit = pfl_arena_copy(&specs->arena, line, strlen(line));
    return spec->event.unit ? 0 : pfl_fail_memory(error);
}

/* An alias is a list of terms. One whose value is "?" must be among those that the user gave. */
static int apply_alias(struct pfl_specs *specs, const struct pfl_pmu *pmu, const char *definition,
                       const char *given, struct pfl_spec *spec, struct perflet_error *error)
{
    char *rest = pfl_arena_copy(&specs->arena, definition, strlen(definition));
    int result = rest ? 0 : pfl_fail_memory(error);
    while (result == 0 && rest && *pfl_text_drop_spaces(rest)) {
        struct term term = take_term(&rest);
        if (!term.value || strcmp(term.value, "?") != 0)
            result = apply_plain(specs, pmu, term, spec, error);
        else if (!strcasestr(given, term.key))
            result =
                pfl_fail(error, EINVAL, "'%s' needs a value for '%s'", spec->event.name, term.key);
    }
    return result;
}

/* As in cpu_core/cycles/. The kernel learns the core type from the top of the config. */
static bool apply_generic(const struct pfl_pmu *pmu, const char *name, struct pfl_spec *spec)
{
    uint32_t type;
    uint64_t config;
    if (!pmu || !pmu->is_core || !pfl_generic_find(name, &type, &config) ||
        type == PERF_TYPE_SOFTWARE)
        return false;
    bool names_pmu = type != PERF_TYPE_RAW && pmu->cpus;
    spec->attr.known.type = type == PERF_TYPE_RAW ? pmu->type : type;
    spec->attr.known.config = config | (names_pmu ? (uint64_t)pmu->type << PFL_PMU_TYPE_SHIFT : 0);
    return true;
}

int pfl_terms_apply(struct pfl_specs *specs, const struct pfl_pmu *pmu, const char *terms,
                    struct pfl_spec *spec, struct perflet_error *error)
{
    char *rest = pfl_arena_copy(&specs->arena, terms, strlen(terms));
    int result = rest ? 0 : pfl_fail_memory(error);
    while (result == 0 && rest && *rest) {
        struct term term = take_term(&rest);
        char definition[512];
        /* With more terms, an alias goes before the generic event, whose config they would spoil.
         */
        bool is_alias =
            !term.value && pfl_pmu_read(specs, pmu, "events", term.key, "", &definition);
        if (!term.value && !(is_alias && strchr(terms, ',')) && apply_generic(pmu, term.key, spec))
            continue;
        result = is_alias ? apply_alias(specs, pmu, definition, terms, spec, error)
                          : apply_plain(specs, pmu, term, spec, error);
        if (spec->attr.known.type ==
            PERF_TYPE_SOFTWARE) /* the config tells whether it is a clock */
            spec->event.unit = pfl_attr_unit(&spec->attr.known);
        spec->alias = is_alias ? term.key : spec->alias;
        if (result == 0 && is_alias)
            result = read_scale(specs, pmu, term.key, spec, error);
    }
    return result;
}
