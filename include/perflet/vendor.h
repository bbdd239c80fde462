/*
 * The processor vendors' names for events, such as mem_load_retired.l3_miss. They come from
 * libpfm4, which is loaded when a name first needs it. Since 0.2. Part of libperflet-profile.
 *
 *     struct perflet_event_options options = {.size = sizeof options,
 *                                             .resolve = perflet_vendor_event_resolve};
 */
#ifndef PERFLET_VENDOR_H
#define PERFLET_VENDOR_H

#include <perflet/attr.h>

/* For perflet_event_options.resolve; `context` is unused. Without libpfm4 it knows no name. */
PERFLET_API bool perflet_vendor_event_resolve(const char *name, union perflet_attr *attr,
                                              void *context);

/* Calls `visit` with each event of this processor. Fails with -ENOENT without libpfm4. */
PERFLET_API int perflet_vendor_event_names(void (*visit)(const char *name, const char *description,
                                                         void *context),
                                           void *context, struct perflet_error *error);

#endif
