/*
 * Profiles of many machines over a long time: an exporter delivers the cuts of a live recorder, and
 * a query sums what a store holds. Since 0.2. Part of libperflet-profile.
 *
 * An address is one of these. docs/fleet.md describes them, and what they hold.
 *
 *     DIRECTORY
 *     clickhouse://[USER@]HOST[:PORT][/DATABASE][?cluster=NAME]    or clickhouses:// for TLS
 *     http[s]://[USER@]HOST[:PORT]/ingest                          pprof; only for exporting
 *     http[s]://[USER@]HOST[:PORT]/v1development/profiles          OTLP; only for exporting
 *
 * A server needs libcurl, which is loaded on demand. The keys of labels ignore letter case.
 */
#ifndef PERFLET_STORE_H
#define PERFLET_STORE_H

#include <perflet/profile.h>

enum perflet_exporter_flag {
    /* Opening waits for ClickHouse to create the tables, as each server of a cluster must once. */
    PERFLET_EXPORTER_CREATE = 1 << 0,
};

struct perflet_exporter_options {
    size_t size;
    const char *password;      /* of the address's user; over HTTP without a user, a bearer token */
    const char *ca_file;       /* the certificates to trust, in place of the system's */
    const char *const *labels; /* "KEY=VALUE" strings, and then NULL. `host` has a default. */
    /*
     * The directory where batches wait for a server. Exporters to one address may share it. By
     * default it is in $XDG_STATE_HOME/perflet.
     */
    const char *spool;
    uint64_t most_bytes;   /* of a directory store (1 GiB), or else of the spool (256 MiB) */
    uint64_t keep_seconds; /* how long a directory or ClickHouse keeps samples (14 days) */
    /* Is told, from any thread, when delivery fails or recovers, and of what is given up. */
    void (*notice)(const char *text, void *context);
    void *context;
    uint64_t flags; /* enum perflet_exporter_flag */
};

struct perflet_exporter;

/* Starts a thread that delivers, beginning with what is in the spool. */
PERFLET_API int perflet_exporter_open(const char *address,
                                      const struct perflet_exporter_options *options,
                                      struct perflet_exporter **exporter,
                                      struct perflet_error *error);

/* What is not delivered stays in the spool. */
PERFLET_API void perflet_exporter_close(struct perflet_exporter *exporter);

/* Queues a profile as one batch. Its events must be clocks or waits. It stays the caller's. */
PERFLET_API int perflet_exporter_add(struct perflet_exporter *exporter,
                                     const struct perflet_profile *profile,
                                     struct perflet_error *error);

/*
 * Waits until all is delivered, a few tries have failed, or `timeout_ms` have passed. The failure
 * is -EAGAIN if the rest is safe in the spool, and a later try may well succeed.
 */
PERFLET_API int perflet_exporter_flush(struct perflet_exporter *exporter, int timeout_ms,
                                       struct perflet_error *error);

enum perflet_store_query_flag {
    /* The profile is only for a table by `keys`. If those need no frames, CPU time gets none. */
    PERFLET_STORE_ONLY_KEYS = 1 << 0,
};

struct perflet_store_query {
    size_t size;
    const char *password, *ca_file; /* as for an exporter */
    /*
     * "KEY=VALUE" or "KEY!=VALUE" strings, and then NULL. All must hold, except that one of the
     * values given for a key is enough. A missing label has the empty value.
     */
    const char *const *conditions;
    uint64_t since, until; /* seconds since 1970: batches that began from one up to the other */
    const char *keys;      /* as for a report; the labels among them are kept apart */
    uint64_t flags;        /* enum perflet_store_query_flag */
};

/*
 * Sums a selection into a profile, whose stacks have no process or thread ids. Of the options,
 * `from` and `until` must be zero. A selection without samples gives -ENODATA. The caller closes
 * the profile.
 */
PERFLET_API int perflet_store_read(const char *address, const struct perflet_store_query *query,
                                   const struct perflet_profile_options *options,
                                   struct perflet_profile **profile, struct perflet_error *error);

/* It lasts for the call of `visit`. The strings may hold any bytes. */
struct perflet_store_label {
    const char *key, *value;
    uint64_t cpu_time; /* of its samples, in nanoseconds */
};

/* Calls `visit` with each label of a selection: by key, and then the costliest value first. */
PERFLET_API int perflet_store_labels(const char *address, const struct perflet_store_query *query,
                                     void (*visit)(const struct perflet_store_label *label,
                                                   void *context),
                                     void *context, struct perflet_error *error);

#endif
