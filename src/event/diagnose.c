#include "event/diagnose.h"

#include "base/error.h"
#include "base/file.h"
#include "event/core_driver.h"
#include "event/system.h"
#include "event/topdown.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

void pfl_refusal_look_around(struct pfl_refusal *refusal)
{
    struct rlimit limit = {0};
    struct utsname system = {.release = ""};
    char path[48];
    char *rest;
    getrlimit(RLIMIT_NOFILE, &limit);
    uname(&system);
    refusal->kernel.major = (int)strtol(system.release, &rest, 10);
    refusal->kernel.minor = *rest ? (int)strtol(rest + 1, NULL, 10) : 0;

    refusal->paranoid = pfl_system_setting("paranoid", 2);
    refusal->most_frequency = pfl_system_setting("max_sample_rate", 0);
    refusal->most_frames = pfl_system_setting("max_stack", PERF_MAX_STACK_DEPTH);
    refusal->descriptor_limit = (long)limit.rlim_cur;
    refusal->is_privileged = pfl_system_is_privileged();
    refusal->has_seccomp = prctl(PR_GET_SECCOMP) > 0;

    /* Reading this link takes the same right as measuring the thread. */
    snprintf(path, sizeof path, "/proc/%d/exe", refusal->tid);
    refusal->may_trace = refusal->tid <= 0 || readlink(path, &(char){0}, 1) >= 0 || errno != EACCES;

    union perflet_attr attr = pfl_event_modest();
    refusal->refuses_all = pfl_event_probe(&attr) < 0;
    refusal->has_pmu = pfl_core_driver_probe(0) != -ENOENT;
    refusal->has_ibs = pfl_file_read_number("/sys/bus/event_source/devices/ibs_op/type", 0) > 0;
}

/* Sets both texts, and returns true. */
#define EXPLAIN(remedy_arguments, format, ...)                                                   \
    (pfl_error_set(error, refusal->code, "cannot open '%s': " format, refusal->spec->event.name, \
                   ##__VA_ARGS__),                                                               \
     pfl_error_remedy remedy_arguments, true)
#define REMEDY(...) (error, __VA_ARGS__)

/* The highest paranoid level that allows the event, and what the next one forbids. */
static long level_needed(const struct pfl_refusal *refusal, const char **forbidden)
{
    const struct perf_event_attr *attr = &refusal->spec->attr.known;
    bool reads_payload =
        attr->type == PERF_TYPE_TRACEPOINT && (attr->sample_type & PERF_SAMPLE_RAW);
    bool sees_kernel = !attr->exclude_kernel || (attr->sample_type & PERF_SAMPLE_PHYS_ADDR);
    long level = reads_payload ? -1 : refusal->tid < 0 ? 0 : sees_kernel ? 1 : 2;

    static const char *const by_level[] = {"reading tracepoint data", "measuring whole CPUs",
                                           "measuring the kernel", "all measuring"};
    *forbidden = by_level[(refusal->paranoid > 2 && refusal->refuses_all ? 2 : level) + 1];
    return level;
}

static bool explain_permission(const struct pfl_refusal *refusal, struct perflet_error *error)
{
    const char *forbidden;
    long level = level_needed(refusal, &forbidden);
    bool level_allows_some = refusal->is_privileged || refusal->paranoid <= 2;

    if (refusal->has_seccomp && refusal->refuses_all &&
        (level_allows_some || refusal->code != EACCES))
        return EXPLAIN(REMEDY("start the container with '--cap-add PERFMON', or with a seccomp "
                              "profile that allows perf_event_open"),
                       "a seccomp filter, as in a container, refuses perf_event_open");
    if (refusal->code == ENOSYS)
        return EXPLAIN(REMEDY("use a kernel built with CONFIG_PERF_EVENTS"),
                       "this kernel, or this emulator, has no perf_event_open");
    if (refusal->spec->probe)
        return EXPLAIN(REMEDY("run as root"),
                       "a probe needs CAP_PERFMON, and on newer kernels CAP_SYS_ADMIN");
    if (!refusal->is_privileged && refusal->paranoid > level)
        return EXPLAIN(
            REMEDY("run 'sudo sysctl kernel.perf_event_paranoid=%ld', or run with CAP_PERFMON",
                   level),
            "kernel.perf_event_paranoid is %ld, which forbids %s for ordinary users",
            refusal->paranoid, forbidden);
    if (!refusal->is_privileged && !refusal->may_trace)
        return EXPLAIN(REMEDY("run as its user, or with CAP_PERFMON"),
                       "thread %d belongs to another user, or is not dumpable", refusal->tid);
    return EXPLAIN(
        REMEDY("run with CAP_PERFMON, or see whether SELinux, AppArmor or lockdown forbids it"),
        "%s", strerror(refusal->code));
}

static bool explain_limit(const struct pfl_refusal *refusal, struct perflet_error *error)
{
    const struct perf_event_attr *attr = &refusal->spec->attr.known;
    if (refusal->code == EMFILE)
        return EXPLAIN(
            REMEDY("raise the limit with 'ulimit -n', or measure fewer events or threads"),
            "the events need %zu descriptors, and the limit for all open files is %ld",
            refusal->descriptors, refusal->descriptor_limit);
    if (refusal->code == EINVAL && attr->freq && refusal->most_frequency &&
        attr->sample_freq > (uint64_t)refusal->most_frequency)
        return EXPLAIN(REMEDY("sample less often, or raise that setting"),
                       "%" PRIu64 " Hz is above kernel.perf_event_max_sample_rate, which is %ld",
                       (uint64_t)attr->sample_freq, refusal->most_frequency);
    if (refusal->code == EOVERFLOW)
        return EXPLAIN(REMEDY("ask for fewer, or raise that setting"),
                       "%u frames are above kernel.perf_event_max_stack, which is %ld",
                       attr->sample_max_stack, refusal->most_frames);
    if (refusal->code == ENOSPC && attr->type == PERF_TYPE_BREAKPOINT)
        return EXPLAIN(REMEDY("set fewer breakpoints"),
                       "all debug registers are in use; most processors have four");
    if (refusal->code == EINVAL && pfl_topdown_is_fraction(refusal->spec))
        return EXPLAIN(REMEDY("count 'topdown', or '{slots,%s}'", refusal->spec->alias),
                       "it counts only in a group that slots leads, and cannot be sampled");
    if (refusal->opens_alone)
        return EXPLAIN(REMEDY("split the group, or add the modifier W to let perflet split it"),
                       "its group is too big for the counters there are, or mixes PMUs");
    return false;
}

static bool explain_age(const struct pfl_refusal *refusal, struct perflet_error *error)
{
    const struct perf_event_attr *attr = &refusal->spec->attr.known;
    struct pfl_version since;
    const char *field = pfl_attr_newest(&refusal->spec->attr, &since);
    if ((refusal->code == EINVAL || refusal->code == E2BIG) && field &&
        pfl_version_is_before(refusal->kernel, since))
        return EXPLAIN(REMEDY("leave it out, or use a newer kernel"),
                       "this kernel (%d.%d) is too old for %s, which needs Linux %d.%d",
                       refusal->kernel.major, refusal->kernel.minor, field, since.major,
                       since.minor);
    if (refusal->code == EINVAL && attr->inherit && (attr->sample_type & PERF_SAMPLE_READ) &&
        pfl_version_is_before(refusal->kernel, (struct pfl_version){6, 12}))
        return EXPLAIN(REMEDY("leave out new threads and children, or measure whole CPUs"),
                       "this kernel (%d.%d) is too old to put counts into samples (the modifier S) "
                       "while it follows new threads and children, which needs Linux 6.12",
                       refusal->kernel.major, refusal->kernel.minor);
    if (refusal->code == E2BIG)
        return EXPLAIN(REMEDY("leave it out, or use a newer kernel"),
                       "this kernel (%d.%d) is too old for one of the attributes",
                       refusal->kernel.major, refusal->kernel.minor);
    return false;
}

static bool explain_event(const struct pfl_refusal *refusal, struct perflet_error *error)
{
    const struct perf_event_attr *attr = &refusal->spec->attr.known;
    if (refusal->code == ESRCH)
        return EXPLAIN(REMEDY("%s", ""), "there is no thread %d", refusal->tid);
    if (refusal->code == EBUSY)
        return EXPLAIN(REMEDY("end the other measurement"),
                       "another program has its PMU to itself");
    if (!pfl_refusal_is_lack(refusal))
        return false;
    if (pfl_spec_is_on_core(refusal->spec) && !refusal->has_pmu)
        return EXPLAIN(REMEDY("use cpu-clock, or give the virtual machine a PMU"),
                       "this machine has no hardware counters");
    if (attr->precise_ip && refusal->has_ibs)
        return EXPLAIN(REMEDY("sample cycles:pp without u or k, or use P for the most there is"),
                       "AMD's precise samples (IBS) are of cycles only, with at most two p, and "
                       "on most kernels cannot leave out user space or the kernel");
    if (attr->precise_ip)
        return EXPLAIN(REMEDY("use fewer p modifiers, or P for the most there is"),
                       "the processor lacks the event, or that precision");
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return EXPLAIN(REMEDY("use a length of 1, 2, 4 or 8 with an address that is a multiple of "
                              "it; x86 cannot watch reads alone"),
                       "the processor has no such breakpoint");
    if (refusal->spec->probe)
        return EXPLAIN(REMEDY("check the file, the function and the offset"),
                       "no probe can be placed there (%s)", strerror(refusal->code));
    if (pfl_refusal_needs_cpus(refusal))
        return EXPLAIN(REMEDY("measure whole CPUs instead"), "its PMU cannot follow a thread");
    if (refusal->code != ENOENT && attr->sample_period)
        return EXPLAIN(REMEDY("count it instead, or ask for fewer fields"),
                       "its PMU cannot sample it in this way (%s)", strerror(refusal->code));
    return EXPLAIN(REMEDY("see which events this machine has"),
                   "this machine does not have it, or not with these modifiers (%s)",
                   strerror(refusal->code));
}

bool pfl_refusal_is_lack(const struct pfl_refusal *refusal)
{
    int code = refusal->code;
    if (refusal->opens_alone || (code == EINVAL && pfl_topdown_is_fraction(refusal->spec)))
        return false;
    return code == ENOENT || code == ENODEV || code == ENXIO || code == EOPNOTSUPP ||
           code == EINVAL;
}

bool pfl_refusal_needs_cpus(const struct pfl_refusal *refusal)
{
    return pfl_spec_is_uncore(refusal->spec) && refusal->tid >= 0 && refusal->code == EINVAL;
}

void pfl_refusal_explain(const struct pfl_refusal *refusal, struct perflet_error *error)
{
    if (refusal->code == EACCES || refusal->code == EPERM || refusal->code == ENOSYS)
        explain_permission(refusal, error);
    else if (!explain_limit(refusal, error) && !explain_age(refusal, error) &&
             !explain_event(refusal, error))
        pfl_error_set_system(error, refusal->code, "cannot open '%s'", refusal->spec->event.name);
}
