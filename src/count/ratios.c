#include "count/ratios.h"

enum {
    MOST_TERMS = 4,
};

#define ALL_FRACTIONS "topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"
#define TOTAL_SLOTS "topdown-total-slots"
#define ISSUED "topdown-slots-issued"
#define RETIRED "topdown-slots-retired"
#define UNFETCHED "topdown-fetch-bubbles"
#define RECOVERING "topdown-recovery-bubbles"

/* (event + plus - minus) / base. An event has the first formula whose counts are all there. */
static const struct formula {
    const char *event, *name;
    const char *base[MOST_TERMS], *plus[MOST_TERMS], *minus[MOST_TERMS];
    bool is_quotient; /* rather than a share */
} formulas[] = {
    {"instructions", "insn per cycle", {"cycles"}, .is_quotient = true},
    {"branch-misses", "of all branches", .base = {"branches"}},
    {"cache-misses", "of all cache refs", .base = {"cache-references"}},
    {"stalled-cycles-frontend", "frontend cycles idle", .base = {"cycles"}},
    {"stalled-cycles-backend", "backend cycles idle", .base = {"cycles"}},
    {"l1-dcache-load-misses", "of all L1-dcache accesses", .base = {"l1-dcache-loads"}},
    {"l1-icache-load-misses", "of all L1-icache accesses", .base = {"l1-icache-loads"}},
    {"llc-load-misses", "of all LL-cache accesses", .base = {"llc-loads"}},
    {"dtlb-load-misses", "of all dTLB cache accesses", .base = {"dtlb-loads"}},
    {"itlb-load-misses", "of all iTLB cache accesses", .base = {"itlb-loads"}},

    {"topdown-retiring", "retiring", .base = {ALL_FRACTIONS}},
    {"topdown-bad-spec", "bad speculation", .base = {ALL_FRACTIONS}},
    {"topdown-fe-bound", "frontend bound", .base = {ALL_FRACTIONS}},
    {"topdown-be-bound", "backend bound", .base = {ALL_FRACTIONS}},
    {"topdown-retiring", "retiring", .base = {"slots"}},
    {"topdown-bad-spec", "bad speculation", .base = {"slots"}},
    {"topdown-fe-bound", "frontend bound", .base = {"slots"}},
    {"topdown-be-bound", "backend bound", .base = {"slots"}},

    {RETIRED, "retiring", .base = {TOTAL_SLOTS}},
    {UNFETCHED, "frontend bound", .base = {TOTAL_SLOTS}},
    {ISSUED, "bad speculation", {TOTAL_SLOTS}, {RECOVERING}, .minus = {RETIRED}},
    {TOTAL_SLOTS, "backend bound", {TOTAL_SLOTS}, .minus = {ISSUED, UNFETCHED, RECOVERING}},
};

static bool has_value(const struct perflet_count *count)
{
    return !(count->flags & (PERFLET_COUNT_NEVER_SCHEDULED | PERFLET_COUNT_EXCLUDED));
}

static double amount(const struct perflet_count *count)
{
    return (double)count->value * count->event->scale;
}

/* A count of that name on the same core type and at the same levels; best, of the same group. */
static const struct perflet_count *find_partner(struct pfl_count_column counts,
                                                const struct pfl_spec *spec, const char *name)
{
    const struct perflet_count *found = NULL;
    for (size_t i = 0; i < counts.specs->list.count; i++) {
        const struct pfl_spec *other = &counts.specs->list.items[i];
        const struct perflet_count *count = &counts.first[i * counts.stride];
        if ((!found || other->event.leader == spec->event.leader) && has_value(count) &&
            other->event.cpus == spec->event.cpus &&
            other->attr.known.exclude_kernel == spec->attr.known.exclude_kernel &&
            other->attr.known.exclude_user == spec->attr.known.exclude_user &&
            pfl_spec_is(other, name))
            found = count;
    }
    return found;
}

static bool add_up(struct pfl_count_column counts, const struct pfl_spec *spec,
                   const char *const names[MOST_TERMS], double *sum)
{
    *sum = 0;
    for (size_t i = 0; i < MOST_TERMS && names[i]; i++) {
        const struct perflet_count *count = find_partner(counts, spec, names[i]);
        if (!count)
            return false;
        *sum += amount(count);
    }
    return true;
}

bool pfl_ratio_find(struct pfl_count_column counts, size_t event, struct perflet_ratio *ratio)
{
    const struct pfl_spec *spec = &counts.specs->list.items[event];
    const struct perflet_count *own = &counts.first[event * counts.stride];
    for (const struct formula *formula = formulas; formula < formulas + PFL_COUNT(formulas);
         formula++) {
        double base;
        double plus;
        double minus;
        if (!has_value(own) || !pfl_spec_is(spec, formula->event) ||
            !add_up(counts, spec, formula->base, &base) || base <= 0 ||
            !add_up(counts, spec, formula->plus, &plus) ||
            !add_up(counts, spec, formula->minus, &minus))
            continue;
        /* A difference of estimates can come out below zero. */
        *ratio = (struct perflet_ratio){.name = formula->name,
                                        .value = PFL_MAX(amount(own) + plus - minus, 0.0) / base,
                                        .base = base,
                                        .is_share = !formula->is_quotient};
        return true;
    }
    return false;
}
