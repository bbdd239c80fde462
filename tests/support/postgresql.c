#include "postgresql.h"

#include <glob.h>

static const char *path_of(const char *program)
{
    glob_t found;
    bool exists = glob(format("/usr/lib/postgresql/*/bin/%s", program), 0, NULL, &found) == 0;
    const char *path = exists ? format("%s", found.gl_pathv[0]) : "";
    globfree(&found);
    skip_unless(exists, "PostgreSQL is not installed");
    return path;
}

const char *postgresql_client(const char *program)
{
    return format("%s -h \"$PWD/cluster\" -p 5432 -U tester postgres", path_of(program));
}

void start_postgresql(struct process *server, bool flushes_to_disk)
{
    const struct launch user = {.as_user = true};
    const char *fill = format("%s -i", postgresql_client("pgbench"));
    struct process initdb = run_with(&user, path_of("initdb"), "-D", "cluster", "-N", "-A", "trust",
                                     "-U", "tester", "--no-locale");
    expect_status(initdb, 0);
    *server = start(&user, "sh", "-c",
                    format("exec %s -D cluster -k \"$PWD/cluster\" -p 5432 -h '' %s",
                           path_of("postgres"), flushes_to_disk ? "" : "-F"));
    wait_until(run_with(&user, "sh", "-c", fill).status == 0);
}
