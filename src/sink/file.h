/* The sink that writes a perf.data file. Its small records wait to be written in order of time. */
#ifndef PFL_SINK_FILE_H
#define PFL_SINK_FILE_H

#include "codec/order.h"
#include "names/cache.h"
#include "perfdata/output.h"
#include "perfdata/totals.h"
#include "perfdata/writer.h"
#include "sink/encoder.h"
#include "sink/sink.h"

/* Starts as all zeros, and needs freeing after a failure too. */
struct pfl_file_sink {
    struct pfl_sink sink;
    struct pfl_encoder *encoder;
    struct pfl_writer writer;
    struct pfl_order order; /* of encoded records, which it owns */
    struct pfl_map defined; /* the languages' frames that the file has, by address */
    size_t waiting;         /* bytes in `order` */
    bool is_flooded, has_open_round;
    uint64_t settled_time; /* no record still to come is expected to be earlier */
};

/* Writes the header. The encoder has all its events, and must outlive the sink. */
int pfl_file_sink_begin(struct pfl_file_sink *sink, struct pfl_encoder *encoder,
                        const struct pfl_output *output, char *const *command_line,
                        bool compresses);
void pfl_file_sink_free(struct pfl_file_sink *sink);

/*
 * Instead of the sink's calls: writes the bytes of a record that is in order already. `sample` is
 * NULL unless it is one.
 */
int pfl_file_sink_copy(struct pfl_file_sink *sink, const struct perflet_record *record,
                       const struct pfl_sample *sample);

/* Makes the file whole as perf knows it. */
int pfl_file_sink_finish(struct pfl_file_sink *sink, const struct pfl_kernel *kernel,
                         char *const *command_line);

/* Follows that, once the names have been looked up. */
int pfl_file_sink_add_trailer(struct pfl_file_sink *sink, const struct pfl_name_cache *names,
                              const struct pfl_binaries *binaries,
                              const struct pfl_command_lines *command_lines,
                              const struct pfl_totals *totals);

#endif
