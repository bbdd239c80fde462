/* Every field of every record, by the kernel's names. */
#ifndef CLI_INSPECT_RECORD_FIELDS_H
#define CLI_INSPECT_RECORD_FIELDS_H

#include "common/field_writer.h"
#include "script/tracepoints.h"

struct describer {
    struct field_writer out;
    struct tracepoints tracepoints;
    const char *machine;
};

void describe_record(struct describer *describer, const struct perflet_event *event,
                     const struct perflet_record *record);

#endif
