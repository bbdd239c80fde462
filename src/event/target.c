#include "event/target.h"

#include "base/error.h"
#include "base/file.h"
#include "base/options.h"
#include "base/text.h"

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

static int check(const struct perflet_target *target, struct perflet_error *error)
{
    enum perflet_target_kind kind = target->kind;
    bool on_cpus = kind == PERFLET_TARGET_CPUS || kind == PERFLET_TARGET_CGROUP;
    bool is_attached = kind == PERFLET_TARGET_PROCESS || kind == PERFLET_TARGET_THREAD;
    bool has_ids = on_cpus || target->pid > 0;
    for (size_t i = 0; i < target->more_pid_count; i++)
        has_ids &= target->more_pids && target->more_pids[i] > 0;

    if ((unsigned)kind > PERFLET_TARGET_CGROUP || !has_ids)
        return pfl_fail(error, EINVAL, "the target has an unknown kind, or lacks its pid");
    if (target->flags & ~(uint64_t)(PERFLET_TARGET_TREE | PERFLET_TARGET_NO_INHERIT))
        return pfl_fail(error, EINVAL, "the target has unknown flags");
    if (target->cpus && !on_cpus)
        return pfl_fail(error, EINVAL, "only a target of CPUs or a cgroup takes a list of CPUs");
    if (target->more_pid_count && !is_attached)
        return pfl_fail(error, EINVAL, "only a target of processes or threads takes several pids");
    if ((target->flags & PERFLET_TARGET_TREE) && kind != PERFLET_TARGET_PROCESS)
        return pfl_fail(error, EINVAL, "only a target of processes can be a tree");
    return 0;
}

int pfl_places_init(struct pfl_places *places, const struct perflet_target *given, bool needs_rings,
                    struct perflet_error *error)
{
    struct perflet_target target;
    int result = pfl_options_copy(&target, sizeof target, given, error);
    *places = (struct pfl_places){.kind = target.kind, .flags = target.flags, .cgroup_fd = -1};
    if (result < 0)
        return result;
    places->command = target.kind == PERFLET_TARGET_COMMAND ? target.command : NULL;
    bool on_cpus = pfl_places_are_cpus(places);
    if (on_cpus)
        target.pid = -1;
    else if (target.kind == PERFLET_TARGET_THIS_THREAD)
        target.pid = (pid_t)syscall(SYS_gettid);
    else if (target.kind == PERFLET_TARGET_PROCESS && !target.pid)
        target.pid = getpid();

    result = check(&target, error);
    for (size_t i = 0; result == 0 && i <= target.more_pid_count; i++) {
        struct pfl_root root = {.pid = i ? target.more_pids[i - 1] : target.pid};
        result = pfl_vector_push(&places->roots, root) ? 0 : pfl_fail_memory(error);
    }
    bool has_threads = target.kind == PERFLET_TARGET_COMMAND ||
                       target.kind == PERFLET_TARGET_PROCESS || target.more_pid_count;
    if (result == 0 && (on_cpus || (needs_rings && has_threads)))
        result = choose_cpus(target.cpus, &places->cpus, error);
    places->has_all_cpus = !target.cpus;
    places->cpu_count = PFL_MAX(places->cpus.count, 1);
    if (result == 0 && target.kind == PERFLET_TARGET_CGROUP)
        result = open_cgroup(places, target.cgroup, error);
    return result;
}

static bool has_thread(const struct pfl_places *places, pid_t tid)
{
    for (size_t i = 0; i < places->list.count; i += places->cpu_count)
        if (places->list.items[i].tid == tid)
            return true;
    return false;
}

bool pfl_places_have(const struct pfl_places *places, pid_t pid)
{
    pfl_vector_each (root, &places->roots)
        if (root->pid == pid)
            return true;
    return has_thread(places, pid);
}

static int add_thread(struct pfl_places *places, pid_t tid, struct perflet_error *error)
{
    for (size_t i = 0; i < places->cpu_count; i++) {
        struct pfl_place place = {tid, places->cpus.count ? places->cpus.items[i] : -1};
        if (!pfl_vector_push(&places->list, place))
            return pfl_fail_memory(error);
    }
    return 0;
}

static int add_process(struct pfl_places *places, pid_t pid, struct perflet_error *error)
{
    pfl_ids threads = {0};
    int result = pfl_system_threads(pid, &threads);
    if (result == -ENOENT || result == -ESRCH)
        result = pfl_fail(error, ESRCH, "there is no process %d", pid);
    else if (result < 0)
        pfl_error_set_system(error, -result, "cannot list the threads of process %d", pid);
    for (size_t i = 0; result == 0 && i < threads.count; i++)
        result = add_thread(places, threads.items[i], error);
    pfl_vector_free(&threads);
    return result;
}

int pfl_places_add(struct pfl_places *places, struct pfl_root *root, struct perflet_error *error)
{
    int result = 0;
    root->first_place = places->list.count;
    if (!has_thread(places, root->pid))
        result = places->kind == PERFLET_TARGET_PROCESS ? add_process(places, root->pid, error)
                                                        : add_thread(places, root->pid, error);
    root->end_place = places->list.count;
    return result;
}

void pfl_places_free(struct pfl_places *places)
{
    if (places->kind == PERFLET_TARGET_CGROUP)
        pfl_file_close(&places->cgroup_fd);
    pfl_vector_free(&places->roots);
    pfl_vector_free(&places->cpus);
    pfl_vector_free(&places->list);
}

uint64_t pfl_places_account(const struct pfl_places *places)
{
    static const char key[] = "usage_usec ";
    if (places->kind == PERFLET_TARGET_CPUS)
        return pfl_cpus_idle_time(&places->cpus);
    if (places->kind != PERFLET_TARGET_CGROUP || !places->has_all_cpus)
        return 0;
    char path[48];
    char line[48];
    snprintf(path, sizeof path, "/proc/self/fd/%d/cpu.stat", places->cgroup_fd);
    bool is_known =
        pfl_file_read_line(path, line, sizeof line) == 0 && pfl_text_starts_with(line, key);
    return is_known ? (uint64_t)strtoull(line + sizeof key - 1, NULL, 10) * 1000 : 0;
}

int pfl_places_open(const struct pfl_places *places, size_t index, const union perflet_attr *attr,
                    int group_fd)
{
    struct pfl_place place = places->list.items[index];
    if (places->kind == PERFLET_TARGET_CGROUP)
        return pfl_event_open(attr, places->cgroup_fd, place.cpu, group_fd, PERF_FLAG_PID_CGROUP);
    return pfl_event_open(attr, place.tid, place.cpu, group_fd, 0);
}
