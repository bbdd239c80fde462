/* What a perf.data file says about its records: in a header, or in a pipe by records of its own. */
#ifndef PFL_PERFDATA_HEADER_H
#define PFL_PERFDATA_HEADER_H

#include "perfdata/reader.h"

/* Finds the events and the features, and leaves the stream at its first record. */
int pfl_header_read(struct perflet_reader *reader, struct pfl_stream *stream,
                    struct perflet_error *error);

/* Takes in a record of perf's own. Returns 1 if that is all it is for, else 0 or a failure. */
int pfl_header_add_record(struct perflet_reader *reader, const struct pfl_raw_record *record,
                          struct perflet_error *error);

/* Once the events and features are known: gives the events names, groups, CPUs and formats. */
int pfl_features_apply(struct perflet_reader *reader, struct perflet_error *error);

/* Returns 0 or -ENOMEM. */
int pfl_facts_read(struct perflet_reader *reader);

#endif
