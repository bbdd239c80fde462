#include <perflet/vendor.h>

#include "base/error.h"

typedef void visitor(const char *name, const char *description, void *context);

static int fail_without_libpfm(struct perflet_error *error)
{
    pfl_error_set(error, ENOENT, "libpfm4 is not installed, or perflet was built without it");
    pfl_error_remedy(error, "install libpfm4");
    return -ENOENT;
}

#if __has_include(<perfmon/pfmlib.h>) && !defined(PERFLET_SMALL)

#include <dlfcn.h>
#include <perfmon/pfmlib.h>
#include <pthread.h>
#include <stdio.h>

/* libpfm4's header for this struct brings a second definition of perf_event_attr. */
struct encoding {
    union perflet_attr *attr;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

#define FUNCTION(name) ((__typeof__(&(name)))dlsym(library, #name))

/* libpfm4 has one state for the whole process, which must be set up once. NULL if that failed. */
static void *library;

static void initialise(void)
{
    library = dlopen("libpfm.so.4", RTLD_LAZY);
    if (library && FUNCTION(pfm_initialize)() != PFM_SUCCESS)
        library = NULL;
}

static bool load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise);
    return library;
}

bool perflet_vendor_event_resolve(const char *name, union perflet_attr *attr, void *context)
{
    (void)context;
    struct encoding encoding = {.attr = attr};
    if (!load() || FUNCTION(pfm_get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
                                                       &encoding) != PFM_SUCCESS)
        return false;
    /* libpfm4 sets these by default, and some PMUs refuse them. */
    attr->known.exclude_hv = attr->known.exclude_guest = 0;
    return true;
}

static void visit_event(int index, visitor *visit, void *context)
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

int perflet_vendor_event_names(visitor *visit, void *context, struct perflet_error *error)
{
    if (!load())
        return fail_without_libpfm(error);
    /* The installed library may know more PMUs than the header. */
    for (int number = 0; number < 4 * PFM_PMU_MAX; number++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (FUNCTION(pfm_get_pmu_info)((pfm_pmu_t)number, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = pmu.first_event; index >= 0; index = FUNCTION(pfm_get_event_next)(index))
            visit_event(index, visit, context);
    }
    return 0;
}

#else

bool perflet_vendor_event_resolve(const char *name, union perflet_attr *attr, void *context)
{
    (void)name;
    (void)attr;
    (void)context;
    return false;
}

int perflet_vendor_event_names(visitor *visit, void *context, struct perflet_error *error)
{
    (void)visit;
    (void)context;
    return fail_without_libpfm(error);
}

#endif
