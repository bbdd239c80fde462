/* Each check really does what it asks about. */
#include "common/advice.h"
#include "common/cli.h"
#include "inspect/doctor_self_test.h"

#include <perflet/perflet.h>
#include <perflet/vendor.h>

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <unistd.h>

#define OLDEST_KERNEL "5.10"

enum {
    OPTION_SELF_TEST = 256,
};

static const char help[] =
    "Usage: perflet doctor [--self-test]\n"
    "\n"
    "Tries each kind of measurement, and says how to get those that do not work. Exits with 1 if\n"
    "you cannot even profile your own programs.\n"
    "\n"
    "      --self-test        instead, measure known work for a few seconds, and compare counts,\n"
    "                         samples and stacks with the truth. Exits with 1 if any is wrong\n"
    "\n"
    "Example:\n"
    "  perflet doctor\n";

static const struct perflet_event_options strict = {.size = sizeof strict,
                                                    .flags = PERFLET_EVENT_STRICT};

static bool refuse(struct perflet_error *error, const char *message, const char *remedy)
{
    snprintf(error->message, sizeof error->message, "%s", message);
    snprintf(error->remedy, sizeof error->remedy, "%s", remedy);
    return false;
}

static bool can_count(const char *event, enum perflet_target_kind kind, struct perflet_error *error)
{
    struct perflet_target target = {.size = sizeof target, .kind = kind};
    struct perflet_counters_options options = {sizeof options, &target, &strict, 0};
    struct perflet_counters *counters;
    bool opened = perflet_counters_open(event, &options, &counters, error) == 0;
    perflet_counters_close(counters);
    return opened;
}

/* Giving anything up counts as a failure, with the notice as its reason. */
static bool can_sample(const char *event, struct perflet_sampler_options options,
                       const char *remedy, struct perflet_error *error)
{
    struct perflet_sampler *sampler;
    options.size = sizeof options;
    if (perflet_sampler_open(event, &options, &sampler, error) < 0)
        return false;
    const char *notice = remedy ? perflet_sampler_notice(sampler, 0) : NULL;
    bool is_whole = !notice || refuse(error, notice, remedy);
    perflet_sampler_close(sampler);
    return is_whole;
}

static bool check_sampling(struct perflet_error *error)
{
    return can_sample("cpu-clock:u", (struct perflet_sampler_options){0}, NULL, error);
}

static bool check_window(struct perflet_error *error)
{
    struct perflet_target process = {.size = sizeof process, .kind = PERFLET_TARGET_PROCESS};
    return can_sample(
        "cpu-clock:u",
        (struct perflet_sampler_options){.target = &process, .user_stack_size = UINT32_MAX}, "",
        error);
}

static bool check_live_read(struct perflet_error *error)
{
    struct perflet_command *child;
    if (perflet_command_open((char *[]){"true", NULL}, &child, error) < 0)
        return false;
    char byte = 0;
    struct iovec both = {&byte, 1};
    bool was_read = process_vm_readv(perflet_command_pid(child), &both, 1, &both, 1, 0) == 1;
    perflet_command_close(child);
    return was_read ||
           refuse(error,
                  "process_vm_readv on a child is refused, so stacks over 64 KiB are truncated",
                  "set kernel.yama.ptrace_scope to 1 or 0, or give the container CAP_SYS_PTRACE");
}

static bool check_kernel_names(struct perflet_error *error)
{
    char line[512];
    bool are_shown = false;
    FILE *symbols = fopen("/proc/kallsyms", "re");
    for (int i = 0; symbols && !are_shown && i < 2000 && fgets(line, sizeof line, symbols); i++)
        are_shown = strtoull(line, NULL, 16);
    if (symbols)
        fclose(symbols);
    return are_shown ||
           refuse(
               error, "/proc/kallsyms hides its addresses",
               "run as root, or set kernel.kptr_restrict to 0 and kernel.perf_event_paranoid to 1");
}

static bool check_direct_reads(struct perflet_error *error)
{
    struct perflet_counters *counters;
    if (perflet_counters_open("instructions:u", NULL, &counters, error) < 0)
        return false;
    perflet_counters_start(counters);
    perflet_counters_read(counters, NULL);
    bool is_direct = perflet_counters_get(counters, 0)->flags & PERFLET_COUNT_READ_DIRECTLY;
    perflet_counters_close(counters);
    return is_direct ||
           refuse(error, "the kernel does not offer the counters or its clock to user space",
                  "see /sys/devices/cpu/rdpmc on x86, and kernel.perf_user_access on arm64");
}

static bool check_precision(struct perflet_error *error)
{
    /* AMD's precise events cannot leave the kernel out. The first refusal tells more. */
    return can_sample("cycles:up", (struct perflet_sampler_options){0}, NULL, error) ||
           can_sample("cycles:ukhp", (struct perflet_sampler_options){0}, NULL, NULL);
}

static bool check_branches(struct perflet_error *error)
{
    return can_sample("cycles:u",
                      (struct perflet_sampler_options){.branches = PERF_SAMPLE_BRANCH_ANY |
                                                                   PERF_SAMPLE_BRANCH_USER},
                      NULL, error);
}

static bool check_deferral(struct perflet_error *error)
{
    return can_sample("cpu-clock:u",
                      (struct perflet_sampler_options){.flags = PERFLET_SAMPLER_DEFER_CHAINS},
                      "use a newer kernel", error);
}

static void count_name(const char *name, const char *description, void *count)
{
    (void)name;
    (void)description;
    ++*(size_t *)count;
}

static bool check_vendor_names(struct perflet_error *error)
{
    size_t count = 0;
    if (perflet_vendor_event_names(count_name, &count, error) < 0)
        return false;
    return count || refuse(error, "libpfm4 does not know this processor",
                           "use a newer libpfm4, or raw events");
}

/* Each has an event to count, or a function. */
static const struct check {
    const char *subject;
    bool (*run)(struct perflet_error *error);
    const char *event;
    enum perflet_target_kind kind;
} checks[] = {
    {"Profiling your own programs", .run = check_sampling},
    {"Copying 64 KiB of each stack", .run = check_window},
    {"Stacks deeper than that", .run = check_live_read},
    {"Time in the kernel", .event = "cpu-clock:uk"},
    {"Names of kernel functions", .run = check_kernel_names},
    {"The whole system", .event = "cpu-clock:uk", .kind = PERFLET_TARGET_CPUS},
    {"Hardware counters", .event = "cycles:u"},
    {"Reading those without a system call", .run = check_direct_reads},
    {"Topdown events", .event = "topdown:u"},
    {"Precise samples", .run = check_precision},
    {"Branch records", .run = check_branches},
    {"The vendor's event names", .run = check_vendor_names},
    {"Watchpoints", .event = "mem:0x10000/4:w:u"},
    {"Tracepoints", .event = "sched:sched_switch"},
    {"Uprobes", .event = "uprobe:/proc/self/exe:0"},
    {"Kprobes", .event = "kprobe:vfs_read"},
    {"Deferred call chains", .run = check_deferral},
};

static void print_system(void)
{
    struct utsname system = {.machine = ""};
    int level;
    uname(&system);
    printf("Linux %s on %s, as %s", system.release, system.machine,
           geteuid() ? "an ordinary user" : "root");
    if (perflet_paranoid_level(&level, NULL) == 0)
        printf("; kernel.perf_event_paranoid is %d", level);
    if (strverscmp(system.release, OLDEST_KERNEL) < 0)
        printf("\nThis kernel is older than " OLDEST_KERNEL ", the oldest that perflet supports.");
    puts("\n");
}

/* False if not even the first works. */
static bool run_checks(void)
{
    bool can_profile = true;
    for (const struct check *check = checks; check < checks + COUNT(checks); check++) {
        struct perflet_error error = {0};
        bool works = check->run ? check->run(&error) : can_count(check->event, check->kind, &error);
        printf("%-4s %s\n", works ? "yes" : "no", check->subject);
        if (!works)
            printf("       %s\n", error.message);
        if (!works && *error.remedy)
            printf("       To get it: %s%s\n", error.remedy, cli_advice(error.remedy));
        can_profile &= works || check != checks;
    }
    return can_profile;
}

static int run(int argc, char **argv)
{
    static const struct option known[] = {
        {"self-test", no_argument, NULL, OPTION_SELF_TEST},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bool tests_itself = false;
    while (cli_next_option(&doctor_command, argc, argv, ":h", known) >= 0)
        tests_itself = true;
    if (optind < argc)
        cli_usage("doctor takes no arguments");

    print_system();
    bool is_well = tests_itself ? doctor_self_test() : run_checks();
    return cli_finish(stdout) || !is_well;
}

const struct cli_command doctor_command = {
    "doctor", "tell what works on this machine, and how to get the rest", help, run};
