#include "run/targets.h"

#include "common/cli.h"
#include "common/times.h"

#include <string.h>

/* Commas or white space separate the ids, so that the output of pidof or pgrep will do. */
static void take_pids(struct targets *targets, const char *option, char *list)
{
    static const char separators[] = ", \t\r\n";
    do {
        list += strspn(list, separators);
        char id[32];
        size_t length = strcspn(list, separators);
        snprintf(id, sizeof id, "%.*s", (int)length, list);
        if (targets->pid_count == COUNT(targets->pids))
            cli_usage("%s takes at most %zu ids", option, COUNT(targets->pids));
        targets->pids[targets->pid_count++] = (pid_t)cli_number(option, id, 1000, INT32_MAX);
        list += length;
    } while (list[strspn(list, separators)]);

    targets->target.pid = targets->pids[0];
    targets->target.more_pids = targets->pids + 1;
    targets->target.more_pid_count = targets->pid_count - 1;
}

static void take_place(struct targets *targets, int option, char *value)
{
    struct perflet_target *target = &targets->target;
    bool names_tasks = option == 'p' || option == 't';
    target->cpus = option == 'C' ? value : target->cpus;
    target->cgroup = option == 'G' ? value : target->cgroup;
    enum perflet_target_kind kind = option == 'p'    ? PERFLET_TARGET_PROCESS
                                    : option == 't'  ? PERFLET_TARGET_THREAD
                                    : target->cgroup ? PERFLET_TARGET_CGROUP
                                                     : PERFLET_TARGET_CPUS;
    if (targets->is_given && kind != target->kind && (names_tasks || targets->pid_count))
        cli_usage("give either processes, or threads, or CPUs and a cgroup");

    targets->is_given = true;
    target->size = sizeof *target;
    target->kind = kind;
    if (names_tasks)
        take_pids(targets, option == 'p' ? "-p" : "-t", value);
}

void targets_take(struct targets *targets, int option, char *value)
{
    if (option == OPTION_DURATION)
        targets->duration = cli_seconds("--duration", value);
    targets->target.flags |= option == OPTION_TREE ? PERFLET_TARGET_TREE
                             : option == 'i'       ? PERFLET_TARGET_NO_INHERIT
                                                   : 0;
    if (option == 'p' || option == 't' || option == 'a' || option == 'C' || option == 'G')
        take_place(targets, option, value);
}

const struct perflet_target *targets_choose(struct targets *targets, struct child *child)
{
    struct perflet_target *target = &targets->target;
    if ((target->flags & PERFLET_TARGET_TREE) && target->kind != PERFLET_TARGET_PROCESS)
        cli_usage("--tree goes with -p; a command's descendants are measured in any case");
    if (!targets->is_given) {
        target->size = sizeof *target;
        target->kind = PERFLET_TARGET_COMMAND;
        target->pid = perflet_command_pid(child->command);
        target->command = child->command;
        if (!(target->flags & PERFLET_TARGET_NO_INHERIT))
            survivors_mark(&child->survivors, target->pid);
    }
    return target;
}

void targets_describe(const struct targets *targets, char *text, size_t size)
{
    const struct perflet_target *target = &targets->target;
    bool are_many = targets->pid_count > 1;
    if (target->cgroup)
        snprintf(text, size, "the cgroup %s", target->cgroup);
    else if (target->cpus)
        snprintf(text, size, "CPUs %s", target->cpus);
    else if (!targets->pid_count)
        snprintf(text, size, "the whole system");
    else if (target->kind == PERFLET_TARGET_THREAD)
        snprintf(text, size, "thread%s", are_many ? "s" : "");
    else
        snprintf(text, size, "process%s", are_many ? "es" : "");

    for (size_t i = 0; i < targets->pid_count; i++)
        snprintf(text + strlen(text), size - strlen(text), "%s %d", i ? "," : "", targets->pids[i]);
    if (target->flags & PERFLET_TARGET_TREE)
        snprintf(text + strlen(text), size - strlen(text), " and %s descendants",
                 are_many ? "their" : "its");
}

void targets_begin(const struct targets *targets, struct child *child)
{
    child->attached = targets->pids;
    child->attached_count = targets->pid_count;
    child->deadline = targets->duration > 0 ? cli_now() + targets->duration : 0;
    survivors_watch(&child->survivors);
}
