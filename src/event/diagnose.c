#include "event/diagnose.h"

#include "base/error.h"
#include "event/system.h"

#include <sys/prctl.h>

static void diagnose_permission(const struct pfl_spec *spec, int code, struct perflet_error *error)
{
    long level = pfl_system_setting("paranoid", 2);
    long needed = spec->attr.known.exclude_kernel ? 2 : 1;

    if (level > needed && !pfl_system_is_privileged()) {
        pfl_error_set(error, code,
                      "cannot open '%s': kernel.perf_event_paranoid is %ld, which %s for ordinary "
                      "users",
                      spec->name, level,
                      level > 2 ? "forbids all measuring" : "forbids measuring the kernel");
        pfl_error_remedy(error,
                         "run 'sudo sysctl kernel.perf_event_paranoid=%ld', or run with "
                         "CAP_PERFMON",
                         needed);
    } else if (prctl(PR_GET_SECCOMP) > 0) {
        pfl_error_set(error, code,
                      "cannot open '%s': a seccomp filter, as in a container, refuses "
                      "perf_event_open",
                      spec->name);
        pfl_error_remedy(error, "start the container with '--cap-add PERFMON', or with a seccomp "
                                "profile that allows perf_event_open");
    } else {
        pfl_error_set_system(error, code, "perf_event_open refuses '%s'", spec->name);
        pfl_error_remedy(error, "a security module such as SELinux or AppArmor may forbid it; "
                                "look at its log");
    }
}

void pfl_diagnose_open(const struct pfl_spec *spec, int code, struct perflet_error *error)
{
    if (code == EACCES || code == EPERM || (code == ENOSYS && prctl(PR_GET_SECCOMP) > 0)) {
        diagnose_permission(spec, code, error);
    } else if (code == ENOSYS) {
        pfl_error_set(error, code, "this kernel, or this emulator, has no perf_event_open");
        pfl_error_remedy(error, "use a kernel built with CONFIG_PERF_EVENTS");
    } else if (code == ENOENT && spec->attr.known.type == PERF_TYPE_HARDWARE) {
        pfl_error_set(error, code, "cannot open '%s': this machine has no such hardware counter",
                      spec->name);
        pfl_error_remedy(error, "use cpu-clock, or give the virtual machine a PMU");
    } else if (code == EMFILE) {
        pfl_error_set(error, code, "cannot open '%s': too many open files", spec->name);
        pfl_error_remedy(error, "raise the limit with 'ulimit -n'");
    } else {
        pfl_error_set_system(error, code, "perf_event_open refuses '%s'", spec->name);
    }
}
