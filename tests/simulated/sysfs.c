/* The machine's files, in a folder of the current directory, and its kernel's release. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include "simulated.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define PMUS "/sys/bus/event_source/devices"
#define ONLINE "/sys/devices/system/cpu/online"
#define WATCHDOG "/proc/sys/kernel/nmi_watchdog"
#define KILOHERTZ "/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq"

static char *root;

__attribute__((format(printf, 2, 3))) static void put(const char *text, const char *format, ...)
{
    char path[PATH_MAX];
    va_list list;
    va_start(list, format);
    int start = snprintf(path, sizeof path, "%s", root);
    vsnprintf(path + start, sizeof path - start, format, list);
    va_end(list);
    for (char *slash = path + start; slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    if (!file || fprintf(file, "%s\n", text) < 0 || fclose(file) != 0)
        err(125, "%s", path);
}

static void put_pmu(const struct sim_pmu *pmu)
{
    char text[512];
    snprintf(text, sizeof text, "%u", pmu->type);
    put(text, PMUS "/%s/type", pmu->name);
    if (pmu->cpus)
        put(pmu->cpus, PMUS "/%s/%s", pmu->name, pmu->driver == SIM_UNCORE ? "cpumask" : "cpus");

    snprintf(text, sizeof text, "%s", pmu->files);
    for (char *rest = text, *file; (file = strsep(&rest, " ")) && *file;) {
        const char *path = strsep(&file, "=");
        put(file, PMUS "/%s/%s", pmu->name, path);
    }
    for (const struct sim_alias *alias = pmu->aliases; alias && alias->name; alias++) {
        put(alias->terms, PMUS "/%s/events/%s", pmu->name, alias->name);
        if (alias->scale)
            put(alias->scale, PMUS "/%s/events/%s.scale", pmu->name, alias->name);
        if (alias->unit)
            put(alias->unit, PMUS "/%s/events/%s.unit", pmu->name, alias->name);
    }
}

void sim_make_sysfs(void)
{
    char here[PATH_MAX];
    if (!getcwd(here, sizeof here) ||
        asprintf(&root, "%s/simulated-%s-%u", here, sim_machine->name, geteuid()) < 0)
        err(125, "the current directory");
    put(sim_machine->online, ONLINE);
    put((sim_machine->traits & SIM_WATCHDOG) ? "1" : "0", WATCHDOG);
    put("1000000", KILOHERTZ);
    put("1", PMUS "/software/type");
    put("2", PMUS "/tracepoint/type");
    for (const struct sim_pmu *pmu = sim_machine->pmus; pmu->name; pmu++)
        put_pmu(pmu);
}

static const char *redirect(const char *path, char moved[PATH_MAX])
{
    if (!root || (strncmp(path, PMUS, strlen(PMUS)) != 0 && strcmp(path, ONLINE) != 0 &&
                  strcmp(path, WATCHDOG) != 0 && strcmp(path, KILOHERTZ) != 0))
        return path;
    snprintf(moved, PATH_MAX, "%s%s", root, path);
    return moved;
}

int open64(const char *path, int flags, ...)
{
    FIND_REAL(open64);
    va_list list;
    va_start(list, flags);
    mode_t mode = va_arg(list, mode_t);
    va_end(list);
    return real(redirect(path, (char[PATH_MAX]){0}), flags, mode);
}

FILE *fopen(const char *path, const char *mode)
{
    FIND_REAL(fopen);
    return real(redirect(path, (char[PATH_MAX]){0}), mode);
}

FILE *fopen64(const char *path, const char *mode)
{
    FIND_REAL(fopen64);
    return real(redirect(path, (char[PATH_MAX]){0}), mode);
}

DIR *opendir(const char *path)
{
    FIND_REAL(opendir);
    return real(redirect(path, (char[PATH_MAX]){0}));
}

int uname(struct utsname *system)
{
    FIND_REAL(uname);
    int result = real(system);
    if (sim_machine)
        snprintf(system->release, sizeof system->release, "%d.%d.0-simulated",
                 sim_machine->kernel / 1000, sim_machine->kernel % 1000);
    return result;
}
