#include "event/names.h"

#include "base/error.h"
#include "base/options.h"
#include "base/text.h"
#include "event/pmu.h"
#include "event/topdown.h"
#include "event/tracepoint.h"

#include <stdio.h>

struct closest {
    const char *wanted;
    size_t distance;
    char name[256];
};

static int visit_all(struct pfl_specs *specs, pfl_name_visitor *visit, void *context)
{
    pfl_generic_visit(visit, context);
    int result = pfl_pmu_visit(specs, visit, context);
    if (pfl_topdown_is_offered(specs))
        visit("topdown", PERFLET_EVENT_HARDWARE, context);
    return result < 0 ? result : pfl_tracepoint_visit(specs, visit, context);
}

int perflet_event_names(const struct perflet_event_options *options, pfl_name_visitor *visit,
                        void *context, struct perflet_error *error)
{
    struct pfl_specs specs = {0};
    int result = pfl_options_copy(&specs.options, sizeof specs.options, options, error);
    if (result == 0 && visit_all(&specs, visit, context) < 0)
        result = pfl_fail_memory(error);
    pfl_specs_free(&specs);
    return result;
}

/* The user may have left out the subsystem or the PMU, so the name is also tried without it. */
static void consider(const char *name, enum perflet_event_kind kind, void *context)
{
    struct closest *closest = context;
    size_t distance = pfl_text_distance(closest->wanted, name);
    if (kind == PERFLET_EVENT_PMU || kind == PERFLET_EVENT_TRACEPOINT) {
        char bare[256];
        const char *start = name + strcspn(name, ":/") + 1;
        snprintf(bare, sizeof bare, "%.*s", (int)strcspn(start, "/"), start);
        distance = PFL_MIN(distance, pfl_text_distance(closest->wanted, bare));
    }
    if (distance < closest->distance) {
        closest->distance = distance;
        snprintf(closest->name, sizeof closest->name, "%s", name);
    }
}

bool pfl_names_suggest(struct pfl_specs *specs, const char *name, struct perflet_error *error)
{
    struct closest closest = {.wanted = name, .distance = PFL_MIN(strlen(name) / 4, 3) + 2};
    if (error)
        visit_all(specs, consider, &closest);
    if (*closest.name)
        pfl_error_remedy(error, "did you mean '%s'?", closest.name);
    return *closest.name;
}
