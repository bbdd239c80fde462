/* The sink that writes a perf.data file. Its small records wait to be written in order of time. */
#ifndef PFL_SINK_FILE_H
#define PFL_SINK_FILE_H

#include "codec/order.h"
#include "perfdata/output.h"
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
    uint64_t settled_time;  /* no record still to come is expected to be earlier */
};

/* Writes the header. The encoder has all its events, and must outlive the sink. */
int pfl_file_sink_begin(struct pfl_file_sink *sink, struct pfl_encoder *encoder,
                        const struct pfl_output *output, char *const *command_line,
                        bool compresses);
void pfl_file_sink_free(struct pfl_file_sink *sink);

#endif
