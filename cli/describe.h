/* Every field of every record, by the kernel's names. */
#ifndef PERFLET_CLI_DESCRIBE_H
#define PERFLET_CLI_DESCRIBE_H

#include "payload.h"

struct describer {
    struct emitter out;
    struct payloads payloads;
    const char *machine;
};

void describe_record(struct describer *describer, const struct perflet_event *event,
                     const struct perflet_record *record);

#endif
