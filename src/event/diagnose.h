/* Turns the kernel's bare errno into a cause and a remedy. */
#ifndef PFL_EVENT_DIAGNOSE_H
#define PFL_EVENT_DIAGNOSE_H

#include "event/attr.h"
#include "event/spec.h"

/* What is known about a refused perf_event_open. */
struct pfl_refusal {
    const struct pfl_spec *spec;
    int code;           /* a positive errno */
    pid_t tid;          /* or -1 for a whole CPU */
    bool opens_alone;   /* it was refused as a member of a group only */
    size_t descriptors; /* that all the events need */

    /* These are filled in by pfl_refusal_look_around(). */
    long paranoid, most_frequency, most_frames, descriptor_limit;
    bool is_privileged, has_seccomp, may_trace;
    bool refuses_all; /* even the most modest event */
    bool has_pmu, has_ibs;
    struct pfl_version kernel;
};

void pfl_refusal_look_around(struct pfl_refusal *refusal);
void pfl_refusal_explain(const struct pfl_refusal *refusal, struct perflet_error *error);

/* Whether the errno says that this machine lacks the event, rather than that it is withheld. */
bool pfl_refusal_is_lack(const struct pfl_refusal *refusal);

/* Whether it is the refusal of an uncore PMU to follow a thread. */
bool pfl_refusal_needs_cpus(const struct pfl_refusal *refusal);

#endif
