/* The labels of live processes: exe, build_id, unit and container. All zeros knows of none. */
#ifndef PFL_SINK_PROCESS_LABELS_H
#define PFL_SINK_PROCESS_LABELS_H

#include "base/buffer.h"
#include "sample/sample.h"

struct pfl_process_labels {
    struct pfl_map processes; /* by pid */
    uint64_t swept_at;
    struct pfl_buffer set;
};

void pfl_process_labels_free(struct pfl_process_labels *labels);

/* Follows forks and exits, so that a process which is gone when it is sampled has labels too. */
int pfl_process_labels_follow(struct pfl_process_labels *labels,
                              const struct perflet_record *record);

/* The set for a sample, which lasts until the next call. NULL without memory. */
const char *pfl_process_labels_of(struct pfl_process_labels *labels,
                                  const struct pfl_sample *sample);

/* Puts `unit` and `container` from the text of a /proc/PID/cgroup, which it cuts up. */
void pfl_cgroup_put_labels(char *text, struct pfl_buffer *set);

#endif
