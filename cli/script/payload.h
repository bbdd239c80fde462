/* The payloads of tracepoints, by their formats, through libtraceevent. */
#ifndef CLI_SCRIPT_PAYLOAD_H
#define CLI_SCRIPT_PAYLOAD_H

#include "common/field_writer.h"

#include <perflet/reader.h>

/* Starts as all zeros but for the reader. */
struct payloads {
    const struct perflet_reader *reader;
    struct tep_handle *parser;
};

/* Writes "fields", and "text" as the kernel would print it; nothing if the format is unknown. */
void payloads_write(struct payloads *payloads, struct field_writer *out,
                    const struct perflet_event *event, struct perflet_bytes raw);

/* That text alone, which the caller frees; or NULL. */
char *payloads_print(struct payloads *payloads, const struct perflet_event *event,
                     struct perflet_bytes raw);
void payloads_free(struct payloads *payloads);

#endif
