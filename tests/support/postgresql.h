/* A PostgreSQL server of an ordinary user, which listens only on a socket in ./cluster. */
#ifndef TESTS_SUPPORT_POSTGRESQL_H
#define TESTS_SUPPORT_POSTGRESQL_H

#include "test.h"

/* Returns once it has pgbench's tables, or skips the test. SIGQUIT ends it with its backends. */
void start_postgresql(struct process *server, bool flushes_to_disk);

/* The start of a shell line that connects psql or pgbench to it. */
const char *postgresql_client(const char *program);

#endif
