/* Where profiles go, or come from: a directory or a URL. */
#ifndef PFL_STORE_ADDRESS_H
#define PFL_STORE_ADDRESS_H

#include "base/arena.h"

#include <perflet/base.h>

enum pfl_address_kind {
    PFL_ADDRESS_DIRECTORY,
    PFL_ADDRESS_CLICKHOUSE,
    PFL_ADDRESS_PYROSCOPE,
    PFL_ADDRESS_OTLP,
};

struct pfl_store_address {
    enum pfl_address_kind kind;
    const char *name;               /* as it was given; it holds no password */
    const char *url;                /* of requests, without user and query */
    const char *query;              /* what followed the ?, or "" */
    const char *user;               /* or NULL */
    const char *database, *cluster; /* only letters, digits, _ and -; the second may be NULL */
    const char *password, *ca_file; /* the caller's to set; may be NULL */
};

/* The strings live in the arena. */
int pfl_store_address_read(struct pfl_store_address *address, const char *text,
                           struct pfl_arena *arena, struct perflet_error *error);

#endif
