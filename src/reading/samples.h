/* The insides of <perflet/samples.h>, for reports that go through a recording sample by sample. */
#ifndef PFL_READING_SAMPLES_H
#define PFL_READING_SAMPLES_H

#include "sink/named.h"
#include "source/file.h"

struct perflet_samples {
    uint32_t flags;
    struct perflet_named_sample other; /* for a record that is no sample */
    struct pfl_file_source source;
    struct pfl_named_sink named;
};

#endif
