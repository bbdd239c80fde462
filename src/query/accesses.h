/* The data addresses of a recording, added up by level, latency, data and cache line. */
#ifndef PFL_QUERY_ACCESSES_H
#define PFL_QUERY_ACCESSES_H

#include "query/sample_walk.h"
#include "tracker/data_spaces.h"

/* Where an access went. */
struct pfl_datum {
    const char *name;   /* of a variable, or else of the mapping */
    const char *binary; /* of a variable; else NULL */
    uint64_t offset;    /* in a variable */
};

/* One row of a table. What follows the sums is of its first access, but for `code`. */
struct pfl_access_sum {
    uint64_t samples, loads, stores, contended;
    uint64_t timed, latency; /* the samples that have a latency, and its sum */

    size_t number;                    /* its index as it was added */
    const char *label;                /* of a level */
    const struct perflet_place *code; /* that made the most of them */
    uint64_t code_samples;
    struct pfl_datum datum;
    uint64_t address;
    uint32_t tid;
    const char *comm;
    size_t line; /* the number of its cache line */
};

struct pfl_access_table {
    PFL_VECTOR(struct pfl_access_sum) rows;
    struct pfl_pool keys;
    struct pfl_map by_code; /* samples, by row and place */
};

enum pfl_access_grouping {
    PFL_BY_LEVEL,
    PFL_BY_LATENCY, /* a row for each power of two */
    PFL_BY_DATA,
    PFL_BY_LINE,
    PFL_BY_WRITER, /* a row for each line, address and thread that stored there */
    PFL_ACCESS_GROUPINGS,
};

/* Starts as all zeros. */
struct pfl_accesses {
    struct pfl_access_sum all;
    uint64_t without_address;
    uint64_t line_size;
    struct pfl_access_table tables[PFL_ACCESS_GROUPINGS];
    struct pfl_data_spaces spaces;
    struct pfl_pool strings;
};

/* Takes the walk to its end, which must outlive the rows. */
int pfl_accesses_read(struct pfl_accesses *accesses, struct pfl_sample_walk *walk);
void pfl_accesses_free(struct pfl_accesses *accesses);

#endif
