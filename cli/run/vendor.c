#include "run/vendor.h"

#if __has_include(<perfmon/pfmlib.h>) && !defined(PERFLET_SMALL)

#include <dlfcn.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>

/* libpfm4's header for this struct brings a second definition of perf_event_attr. */
struct encoding {
    union perflet_attr *attr;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

#define FUNCTION(name) ((__typeof__(&(name)))dlsym(library, #name))

static void *load(void)
{
    static void *library;
    static bool tried;
    if (!tried && (library = dlopen("libpfm.so.4", RTLD_LAZY)) &&
        FUNCTION(pfm_initialize)() != PFM_SUCCESS)
        library = NULL;
    tried = true;
    return library;
}

static bool resolve(const char *name, union perflet_attr *attr, void *context)
{
    (void)context;
    void *library = load();
    struct encoding encoding = {.attr = attr};
    if (!library || FUNCTION(pfm_get_os_event_encoding)(
                        name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding) != PFM_SUCCESS)
        return false;
    attr->known.exclude_hv = attr->known.exclude_guest =
        0; /* its defaults, which some PMUs refuse */
    return true;
}

static void visit_event(void *library, int index, void (*visit)(const char *, const char *, void *),
                        void *context)
{
    pfm_event_info_t event = {.size = sizeof event};
    bool has_masks = false;
    if (FUNCTION(pfm_get_event_info)(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
        return;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        char name[256];
        if (FUNCTION(pfm_get_event_attr_info)(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        snprintf(name, sizeof name, "%s.%s", event.name, mask.name);
        visit(name, mask.desc, context);
        has_masks = true;
    }
    if (!has_masks)
        visit(event.name, event.desc, context);
}

bool vendor_visit(void (*visit)(const char *name, const char *description, void *context),
                  void *context)
{
    /* The installed library may know more PMUs than the header. */
    void *library = load();
    for (int number = 0; library && number < 4 * PFM_PMU_MAX; number++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (FUNCTION(pfm_get_pmu_info)((pfm_pmu_t)number, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = pmu.first_event; index >= 0; index = FUNCTION(pfm_get_event_next)(index))
            visit_event(library, index, visit, context);
    }
    return library;
}

const struct perflet_event_options vendor_event_options = {.size = sizeof vendor_event_options,
                                                           .resolve = resolve};

#else

bool vendor_visit(void (*visit)(const char *name, const char *description, void *context),
                  void *context)
{
    (void)visit;
    (void)context;
    return false;
}

const struct perflet_event_options vendor_event_options = {.size = sizeof vendor_event_options};

#endif
