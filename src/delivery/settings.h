/* An exporter's options, checked, and with their defaults. */
#ifndef PFL_DELIVERY_SETTINGS_H
#define PFL_DELIVERY_SETTINGS_H

#include "store/address.h"

#include <perflet/store.h>

struct pfl_export_settings {
    struct pfl_store_address address;
    const char *labels; /* a set */
    const char *spool;  /* NULL for a directory store */
    uint64_t most_bytes;
    uint32_t keep;
    bool creates_tables;
    void (*notice)(const char *text, void *context); /* or NULL */
    void *context;
    struct pfl_arena arena; /* has the strings; the caller frees it, after a failure too */
};

int pfl_export_settings_read(struct pfl_export_settings *settings, const char *address,
                             const struct perflet_exporter_options *options,
                             struct perflet_error *error);

#endif
