/* A perf.data file as a stream of records, like a sampler's. Part of libperflet-profile. */
#ifndef PERFLET_READER_H
#define PERFLET_READER_H

#include <perflet/record.h>

struct perflet_reader;

/* Reads a file, a pipe or a directory, by perflet or by perf. "-" is the standard input. */
PERFLET_API int perflet_reader_open(const char *path, struct perflet_reader **reader,
                                    struct perflet_error *error);
PERFLET_API void perflet_reader_close(struct perflet_reader *reader);

/*
 * Returns 1 and the next record in order of time, valid until the next call, or 0 at the end.
 * A file that is cut or damaged gives what is intact, and a notice.
 */
PERFLET_API int perflet_reader_next(struct perflet_reader *reader,
                                    const struct perflet_record **record,
                                    struct perflet_error *error);

/* The `uname -m` of where it was recorded, for <perflet/fields.h>. It lasts like the reader. */
PERFLET_API const char *perflet_reader_machine(const struct perflet_reader *reader);

/*
 * The byte order of that machine. Records are converted to ours, but for the payloads, stacks and
 * AUX data in samples, and the records of types that are not the kernel's.
 */
PERFLET_API bool perflet_reader_is_big_endian(const struct perflet_reader *reader);

/* The event or the notice at `index`, or NULL past the last. They live as long as the reader. */
PERFLET_API const struct perflet_event *perflet_reader_event(const struct perflet_reader *reader,
                                                             size_t index);
PERFLET_API const char *perflet_reader_notice(const struct perflet_reader *reader, size_t index);

/* Something that a recording says about where and how it was made. The value may hold any bytes. */
struct perflet_fact {
    const char *name; /* as in perf's --header: "hostname", "os release", "cmdline" and so on */
    const char *value;
};

/* Since 0.2. The fact at `index`, or NULL past the last. It lives as long as the reader. */
PERFLET_API const struct perflet_fact *perflet_reader_fact(const struct perflet_reader *reader,
                                                           size_t index);

/*
 * Since 0.2. Returns the path at `index` of the recording's table of build ids and stores its id,
 * or returns NULL past the last. Both last until the next record is read; a pipe's table grows
 * meanwhile.
 */
PERFLET_API const char *perflet_reader_build_id(const struct perflet_reader *reader, size_t index,
                                                struct perflet_bytes *id);

#endif
