/*
 * Decodes the payload of a tracepoint, which is the `raw` of its samples. Since 0.2.
 * Part of libperflet-profile.
 *
 *     perflet_tracepoint_open(perflet_sampler_event(sampler, 0), NULL, &tracepoint, &error);
 *     perflet_tracepoint_field(tracepoint, record->sample.raw, 0, &field, &error);
 *     perflet_tracepoint_text(tracepoint, record->sample.raw, &text, &error);
 *
 * A static program needs libtraceevent only if it calls these functions.
 */
#ifndef PERFLET_TRACEPOINT_H
#define PERFLET_TRACEPOINT_H

#include <perflet/reader.h>

enum perflet_tracepoint_type {
    PERFLET_TRACEPOINT_BYTES, /* none of the others; there are only `bytes` */
    PERFLET_TRACEPOINT_STRING,
    PERFLET_TRACEPOINT_UNSIGNED,
    PERFLET_TRACEPOINT_SIGNED, /* cast the values to int64_t */
    PERFLET_TRACEPOINT_POINTER,
};

struct perflet_tracepoint_field {
    const char *name;
    enum perflet_tracepoint_type type;
    bool is_array;
    struct perflet_bytes bytes; /* within the payload */
    const char *string;         /* for a STRING; else NULL */
    const uint64_t *values;     /* for the three types of numbers, in our byte order */
    size_t count;               /* of the values: 1 unless it is an array */
};

struct perflet_tracepoint;

/*
 * Parses the event's format. `reader` is the recording that the event is from, or NULL for an event
 * of this machine; neither is kept. Fails with -ENODATA if the event has no format.
 */
PERFLET_API int perflet_tracepoint_open(const struct perflet_event *event,
                                        const struct perflet_reader *reader,
                                        struct perflet_tracepoint **tracepoint,
                                        struct perflet_error *error);
PERFLET_API void perflet_tracepoint_close(struct perflet_tracepoint *tracepoint);

/*
 * Returns 1 and the field at `index`, valid until the next call, or 0 past the last. The fields
 * common to all tracepoints are left out. One that lies outside the payload gives -EBADMSG.
 */
PERFLET_API int perflet_tracepoint_field(struct perflet_tracepoint *tracepoint,
                                         struct perflet_bytes payload, size_t index,
                                         const struct perflet_tracepoint_field **field,
                                         struct perflet_error *error);

/*
 * Stores the payload as the kernel's trace prints it, or as NAME=VALUE pairs if libtraceevent does
 * not understand the print format. The text is valid until the next call, and strings in it are not
 * escaped. Fails with -EBADMSG if the payload does not fit the format.
 */
PERFLET_API int perflet_tracepoint_text(struct perflet_tracepoint *tracepoint,
                                        struct perflet_bytes payload, const char **text,
                                        struct perflet_error *error);

#endif
