/* Where samples end up. A sink is the first member of its own struct. Failures are negative errnos.
 */
#ifndef PFL_SINK_SINK_H
#define PFL_SINK_SINK_H

#include "sample/sample.h"

struct pfl_sink {
    int (*take_sample)(struct pfl_sink *sink, const struct pfl_sample *sample);

    /* For any other record, once the tracker has followed it. */
    int (*take_record)(struct pfl_sink *sink, const struct perflet_record *record);

    /*
     * Optional, for a pipeline's only sink. It is shown a sample with a signature before the stack
     * is found, and returns 1 if it has no need for that stack, else 0.
     */
    int (*take_repeat)(struct pfl_sink *sink, const struct pfl_sample *sample);

    /*
     * Optional, and called about ten times a second while recording. No record is still to come
     * from before the previous call; and none at all if this `is_last`.
     */
    int (*settle)(struct pfl_sink *sink, bool is_last);

    bool wants_triggers; /* the samples that are only for a derived event */
};

#endif
