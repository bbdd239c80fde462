/* What a recorder is made of. wiring.c puts it together, and recorder.c runs it. */
#ifndef PFL_RECORDER_RECORDER_H
#define PFL_RECORDER_RECORDER_H

#include "base/error.h"
#include "perfdata/output.h"
#include "recorder/live.h"
#include "recorder/saver.h"
#include "sink/file.h"
#include "sink/operands.h"
#include "sink/profile.h"
#include "source/rings.h"

#include <perflet/recorder.h>

struct perflet_recorder {
    struct perflet_command *command;
    struct perflet_target target; /* what it points to is valid only while opening */
    struct perflet_sampler *sampler;
    struct pfl_ring_source rings;
    struct pfl_pipeline pipeline;
    struct pfl_name_cache names;
    struct pfl_encoder encoder;

    /* The sinks: a profile and perhaps a file, or else the queue of a live recorder or a saver. */
    struct pfl_profile_sink *profile;
    struct pfl_output output;
    struct pfl_file_sink file;
    struct pfl_operand_sink operands;
    struct pfl_live *live;
    struct pfl_saver *saver;

    enum {
        OPEN,
        RECORDING,
        OVER
    } state;
    struct pfl_notices notices;
    struct pfl_arena arena;
    PFL_VECTOR(char *) command_line;
};

static inline int pfl_recorder_check_writing(const struct perflet_recorder *recorder, int result,
                                             struct perflet_error *error)
{
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot write %s", pfl_output_name(&recorder->output));
    return result;
}

#endif
