#include "event/system.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"

#include <ctype.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CAPABILITY_PERFMON = 38,
    LARGEST_CPU = 65535,
};

int pfl_event_open(const union perflet_attr *attr, pid_t pid, int cpu, int group_fd,
                   unsigned long flags)
{
    union perflet_attr copy = *attr; /* on E2BIG the kernel writes to it */
    copy.known.size = pfl_attr_smallest_size(attr);
    long fd = syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd, flags | PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -pfl_errno() : (int)fd;
}

union perflet_attr pfl_event_modest(void)
{
    union perflet_attr attr = {.bytes = {0}};
    attr.known.type = PERF_TYPE_SOFTWARE;
    attr.known.config = PERF_COUNT_SW_DUMMY;
    attr.known.disabled = attr.known.exclude_kernel = attr.known.exclude_hv = 1;
    return attr;
}

int pfl_event_probe(const union perflet_attr *attr)
{
    int fd = pfl_event_open(attr, 0, -1, -1, 0);
    if (fd < 0)
        return fd;
    close(fd);
    return 0;
}

bool pfl_event_is_affordable(int fd)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return fd == -ESRCH || (fd >= 0 && (rlim_t)fd < limit.rlim_cur / 2);
}

long pfl_system_setting(const char *name, long fallback)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/sys/kernel/perf_event_%s", name);
    return pfl_file_read_number(path, fallback);
}

int perflet_paranoid_level(int *level, struct perflet_error *error)
{
    long value = pfl_system_setting("paranoid", LONG_MIN);
    if (value == LONG_MIN)
        return pfl_fail(error, ENOENT,
                        "cannot read /proc/sys/kernel/perf_event_paranoid: /proc is not mounted, "
                        "or the kernel was built without CONFIG_PERF_EVENTS");
    *level = (int)value;
    return 0;
}

/* The kernel honours capabilities here only in the first user namespace, which maps every id. */
static bool in_first_user_namespace(void)
{
    char map[128];
    return pfl_file_read_line("/proc/self/uid_map", map, sizeof map) < 0 ||
           strstr(map, " 4294967295");
}

bool pfl_system_is_privileged(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {{0}};
    if (syscall(SYS_capget, &header, sets) < 0)
        return false;
    uint64_t effective = (uint64_t)sets[1].effective << 32 | sets[0].effective;
    return (effective & (1ULL << CAP_SYS_ADMIN | 1ULL << CAPABILITY_PERFMON)) &&
           in_first_user_namespace();
}

int pfl_system_threads(pid_t pid, pfl_ids *ids)
{
    char path[32];
    struct pfl_arena arena = {0};
    pfl_file_names names = {0};
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    int result = pfl_file_list(pid ? path : "/proc", "[0-9]*", &arena, &names);
    pfl_vector_each (name, &names)
        if (!pfl_vector_push(ids, (pid_t)strtol(*name, NULL, 10)))
            result = -ENOMEM;
    pfl_vector_free(&names);
    pfl_arena_free(&arena);
    return result;
}

bool pfl_cpus_have(const pfl_cpus *cpus, int cpu)
{
    pfl_vector_each (listed, cpus)
        if (*listed == cpu)
            return true;
    return false;
}

/* Reads a CPU number and the white space around it; -1 if there is none. */
static long take_cpu(const char **text)
{
    char *end;
    long cpu = strtol(*text, &end, 10);
    if (end == *text || cpu > LARGEST_CPU)
        return -1;
    while (isspace((unsigned char)*end))
        end++;
    *text = end;
    return cpu;
}

int pfl_cpus_parse(const char *text, pfl_cpus *cpus, struct perflet_error *error)
{
    const char *at = text;
    do {
        long first = take_cpu(&at);
        long last = first;
        if (*at == '-') {
            at++;
            last = take_cpu(&at);
        }
        if (first < 0 || last < first || (*at && *at != ','))
            return pfl_fail(error, EINVAL, "'%s' is not a list of CPUs such as 0-3,8", text);
        for (long cpu = first; cpu <= last; cpu++)
            if (!pfl_vector_push(cpus, (int)cpu))
                return pfl_fail_memory(error);
    } while (*at++);
    return 0;
}

int pfl_cpus_online(pfl_cpus *cpus, struct perflet_error *error)
{
    char list[4096];
    if (pfl_file_read_line("/sys/devices/system/cpu/online", list, sizeof list) < 0)
        snprintf(list, sizeof list, "0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    return pfl_cpus_parse(list, cpus, error);
}

/* A line is "cpuN user nice system idle iowait ...", and the one for all CPUs comes first. */
uint64_t pfl_cpus_idle_time(const pfl_cpus *cpus)
{
    char line[256];
    uint64_t ticks = 0;
    FILE *file = fopen("/proc/stat", "re");
    while (file && fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0) {
        char *at = line + 3;
        if (*at == ' ' || !pfl_cpus_have(cpus, (int)strtol(at, &at, 10)))
            continue;
        for (int field = 0; field < 5; field++) {
            uint64_t value = strtoull(at, &at, 10);
            ticks += field >= 3 ? value : 0;
        }
    }
    if (file)
        fclose(file);
    return ticks * (PFL_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}
