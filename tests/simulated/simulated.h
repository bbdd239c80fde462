/*
 * Machines with PMUs, for tests on any machine. Preloaded into a program, simulated.so shows it the
 * machine that $SIMULATE names: its sysfs, its kernel's release, its drivers' refusals, counters
 * that multiplex, and samples with skid. The program's children see the real machine.
 *
 * A real clock stands behind each hardware event, so a count is the event's rate times CPU time.
 * CPUs 0 and 1 are the first two that the program may use, and it is confined to them as by a
 * cpuset. Nothing ever runs on the others.
 *
 * Comments name the function in Linux 6.12 that each rule comes from.
 */
#ifndef TESTS_SIMULATED_SIMULATED_H
#define TESTS_SIMULATED_SIMULATED_H

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define VERSION(major, minor) ((major)*1000 + (minor))

/* Inside a function that replaces libc's, this declares `real`. */
#define FIND_REAL(name)              \
    static __typeof__(&(name)) real; \
    if (!real)                       \
    *(void **)&real = dlsym(RTLD_NEXT, #name)

/* A file in a PMU's folder "events". */
struct sim_alias {
    const char *name, *terms;
    double rate; /* for each nanosecond */
    const char *scale, *unit;
};

enum sim_driver {
    SIM_INTEL,
    SIM_AMD,
    SIM_ARM,
    SIM_APPLE,
    SIM_IBS, /* this one and those after it are not a core's counters */
    SIM_UNCORE,
};

struct sim_pmu {
    const char *name;
    uint32_t type;
    enum sim_driver driver;
    const char *cpus;                /* its file "cpus" or "cpumask", or NULL */
    const char *files;               /* "PATH=TEXT PATH=TEXT" */
    const struct sim_alias *aliases; /* up to one without a name */
    int counters;
    unsigned branches; /* the depth of its branch records */
    bool has_metrics;  /* Intel's register of topdown fractions */
    bool lacks_l1d_misses;
};

enum sim_trait {
    SIM_WATCHDOG = 1 << 0,   /* which pins an event to one counter of each CPU */
    SIM_OVERSHOOTS = 1 << 1, /* it samples at twice the frequency, as perf_adjust_period() can */
};

struct sim_machine {
    const char *name, *online;
    int kernel;
    unsigned traits; /* enum sim_trait */
    struct sim_pmu pmus[6];
};

struct sim_event {
    bool is_open, is_phantom;    /* the latter: on a CPU where nothing runs */
    struct perf_event_attr attr; /* as it was asked for */
    const struct sim_pmu *pmu;   /* NULL for software */
    double rate;
    pid_t pid;
    int cpu, real_cpu, leader; /* the last is a descriptor */
    uint64_t id;
};

/* machines.c */
extern const struct sim_machine *sim_machine; /* NULL until the simulation starts */
const struct sim_machine *sim_find_machine(const char *name);
bool sim_list_has(const char *cpus, int cpu);
/* The events in a nanosecond, or 0 if the PMU has no such event. */
double sim_rate(const struct sim_pmu *pmu, const struct perf_event_attr *attr);

/* drivers.c: sets the PMU and the rate. Returns 0, or the errno of the refusal. */
int sim_admit(struct sim_event *event, const struct sim_event *const *group, size_t members);
bool sim_needs_counter(const struct sim_event *event);

/* sysfs.c */
void sim_make_sysfs(void);

/* rings.c */
void *sim_shadow_ring(void *pages, size_t length, const struct sim_event *owner);
void sim_share_ring(const struct sim_event *event);
void sim_fill_rings(void);

#endif
