#include "event/target.h"

#include "base/error.h"
#include "base/file.h"
#include "base/options.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The controller is on the version 1 mount that names it, or else on the version 2 mount. */
static void find_cgroup_mount(char mount[PATH_MAX])
{
    char strings[PATH_MAX + 1024];
    struct mntent entry;
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    *mount = '\0';
    while (mounts && getmntent_r(mounts, &entry, strings, sizeof strings)) {
        if ((strcmp(entry.mnt_type, "cgroup") == 0 && hasmntopt(&entry, "perf_event")) ||
            (strcmp(entry.mnt_type, "cgroup2") == 0 && !*mount))
            snprintf(mount, PATH_MAX, "%s", entry.mnt_dir);
    }
    if (mounts)
        endmntent(mounts);
}

static int open_cgroup(struct pfl_places *places, const char *name, struct perflet_error *error)
{
    char mount[PATH_MAX];
    char path[2 * PATH_MAX];
    find_cgroup_mount(mount);
    if (!name || !*mount)
        return pfl_fail(error, EINVAL,
                        name ? "no cgroup file system is mounted" : "the cgroup's name is missing");
    bool is_directory = strncmp(name, mount, strlen(mount)) == 0;
    snprintf(path, sizeof path, "%s%s%s", is_directory ? "" : mount, *name == '/' ? "" : "/", name);
    places->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return places->cgroup_fd < 0 ? pfl_fail_errno(error, "cannot open the cgroup %s", path) : 0;
}

static int choose_cpus(const char *list, pfl_cpus *cpus, struct perflet_error *error)
{
    pfl_cpus wanted = {0};
    int result = pfl_cpus_online(cpus, error);
    if (result == 0 && list)
        result = pfl_cpus_parse(list, &wanted, error);
    pfl_vector_each (cpu, &wanted)
        if (result == 0 && !pfl_cpus_have(cpus, *cpu))
            result = pfl_fail(error, ENODEV, "CPU %d does not exist or is offline", *cpu);

    size_t kept = 0;
    pfl_vector_each (cpu, cpus)
        if (!list || pfl_cpus_have(&wanted, *cpu))
            cpus->items[kept++] = *cpu;
    cpus->count = kept;
    pfl_vector_free(&wanted);
    return result;
}

static int add_thread(struct pfl_places *places, pid_t tid, const pfl_cpus *cpus,
                      struct perflet_error *error)
{
    places->cpu_count = PFL_MAX(cpus->count, 1);
    for (size_t i = 0; i < places->cpu_count; i++)
        if (!pfl_vector_push(&places->list,
                             (struct pfl_place){tid, cpus->count ? cpus->items[i] : -1}))
            return pfl_fail_memory(error);
    return 0;
}

static int add_process(struct pfl_places *places, const pfl_cpus *cpus, struct perflet_error *error)
{
    pfl_ids threads = {0};
    int result = pfl_system_threads(places->pid, &threads);
    if (result == -ENOENT)
        result = pfl_fail(error, ESRCH, "there is no process %d", places->pid);
    else if (result < 0)
        pfl_error_set_system(error, -result, "cannot list the threads of process %d", places->pid);
    for (size_t i = 0; result == 0 && i < threads.count; i++)
        result = add_thread(places, threads.items[i], cpus, error);
    pfl_vector_free(&threads);
    return result;
}

int pfl_places_find(struct pfl_places *places, const struct perflet_target *given, bool needs_rings,
                    struct perflet_error *error)
{
    struct perflet_target target;
    int result = pfl_options_copy(&target, sizeof target, given, error);
    *places = (struct pfl_places){.kind = target.kind, .pid = target.pid, .cgroup_fd = -1};
    if (result < 0)
        return result;
    if (target.kind == PERFLET_TARGET_THIS_THREAD)
        places->pid = (pid_t)syscall(SYS_gettid);
    else if (target.kind == PERFLET_TARGET_PROCESS && !target.pid)
        places->pid = getpid();

    bool on_cpus = pfl_places_are_cpus(places);
    if ((unsigned)target.kind > PERFLET_TARGET_CGROUP || (!on_cpus && places->pid <= 0))
        return pfl_fail(error, EINVAL, "the target has an unknown kind, or lacks its pid");
    if (target.cpus && !on_cpus)
        return pfl_fail(error, EINVAL, "only a target of CPUs or a cgroup takes a list of CPUs");

    pfl_cpus cpus = {0};
    if (on_cpus || (needs_rings && pfl_places_are_inherited(places)))
        result = choose_cpus(target.cpus, &cpus, error);
    if (result == 0 && target.kind == PERFLET_TARGET_CGROUP)
        result = open_cgroup(places, target.cgroup, error);
    if (result == 0)
        result = target.kind == PERFLET_TARGET_PROCESS
                     ? add_process(places, &cpus, error)
                     : add_thread(places, on_cpus ? -1 : places->pid, &cpus, error);
    pfl_vector_free(&cpus);
    return result;
}

void pfl_places_free(struct pfl_places *places)
{
    if (places->kind == PERFLET_TARGET_CGROUP)
        pfl_file_close(&places->cgroup_fd);
    pfl_vector_free(&places->list);
}

int pfl_places_open(const struct pfl_places *places, size_t index, const union perflet_attr *attr,
                    int group_fd)
{
    struct pfl_place place = places->list.items[index];
    if (places->kind == PERFLET_TARGET_CGROUP)
        return pfl_event_open(attr, places->cgroup_fd, place.cpu, group_fd, PERF_FLAG_PID_CGROUP);
    return pfl_event_open(attr, place.tid, place.cpu, group_fd, 0);
}
