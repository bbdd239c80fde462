#ifndef PFL_DELIVERY_CLICKHOUSE_TABLES_H
#define PFL_DELIVERY_CLICKHOUSE_TABLES_H

#include "store/http.h"

/* Creates the database and its tables on the address's server, unless they are there. */
int pfl_clickhouse_tables_prepare(struct pfl_http *http, const struct pfl_store_address *address,
                                  struct perflet_error *error);

#endif
