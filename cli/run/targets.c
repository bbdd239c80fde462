#include "run/targets.h"

#include "common/cli.h"

enum {
    LONGEST_DURATION = 1000000000,
};

static bool is_task(const struct targets *targets)
{
    return targets->target.kind == PERFLET_TARGET_PROCESS ||
           targets->target.kind == PERFLET_TARGET_THREAD;
}

void targets_take(struct targets *targets, int option, char *value)
{
    struct perflet_target *target = &targets->target;
    bool names_task = option == 'p' || option == 't';
    if (option == OPTION_DURATION &&
        (targets->duration = cli_decimal("--duration", value, "s", LONGEST_DURATION)) == 0)
        cli_usage("--duration takes more than 0 seconds");
    if (!names_task && option != 'a' && option != 'C' && option != 'G')
        return;
    if (is_task(targets) || (names_task && targets->is_given))
        cli_usage("give one process or one thread, or else CPUs and a cgroup");

    target->size = sizeof *target;
    targets->is_given = true;
    if (names_task)
        target->pid = (pid_t)cli_number(option == 'p' ? "-p" : "-t", value, 1000, INT32_MAX);
    target->cpus = option == 'C' ? value : target->cpus;
    target->cgroup = option == 'G' ? value : target->cgroup;
    if (names_task)
        target->kind = option == 'p' ? PERFLET_TARGET_PROCESS : PERFLET_TARGET_THREAD;
    else
        target->kind = target->cgroup ? PERFLET_TARGET_CGROUP : PERFLET_TARGET_CPUS;
}

void targets_begin(const struct targets *targets, struct child *child)
{
    child->attached = is_task(targets) ? targets->target.pid : 0;
    child->deadline = targets->duration > 0 ? cli_now() + targets->duration : 0;
}
