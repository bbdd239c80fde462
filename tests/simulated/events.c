/* perf_event_open and the calls on its descriptors. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include "simulated.h"

#include <err.h>
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 1 << 15,
    MOST_MEMBERS = 64,
    FORMAT_LOST = 1 << 4,
    ROOM_FOR_BRANCHES = 1024,
    /* With the id, a reading is too long for a read that bypasses libc, so that one fails. */
    REAL_FORMAT = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED |
                  PERF_FORMAT_TOTAL_TIME_RUNNING,
};

static struct sim_event events[MOST_DESCRIPTORS];
static int end_of_events;
static int real_cpus[2];

__attribute__((constructor)) static void start_simulation(void)
{
    const char *name = getenv("SIMULATE");
    const struct sim_machine *machine = name ? sim_find_machine(name) : NULL;
    cpu_set_t allowed;
    cpu_set_t two;
    if (!machine || sched_getaffinity(0, sizeof allowed, &allowed) < 0 || CPU_COUNT(&allowed) < 2)
        errx(125, "simulated.so needs a machine in $SIMULATE, and two CPUs");
    CPU_ZERO(&two);
    for (int cpu = 0; CPU_COUNT(&two) < 2; cpu++) {
        real_cpus[CPU_COUNT(&two)] = cpu;
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &two);
    }
    sched_setaffinity(0, sizeof two, &two);
    unsetenv("LD_PRELOAD");
    sim_machine = machine;
    sim_make_sysfs();
}

static struct sim_event *event_of(int fd)
{
    return fd >= 0 && fd < MOST_DESCRIPTORS && events[fd].is_open ? &events[fd] : NULL;
}

/* Members are opened after their leader and in order, so they have rising descriptors. */
static size_t list_group(int leader, const struct sim_event *group[MOST_MEMBERS])
{
    size_t count = 0;
    for (int fd = leader; fd >= 0 && fd < end_of_events && count < MOST_MEMBERS; fd++)
        if (events[fd].is_open && events[fd].leader == leader)
            group[count++] = &events[fd];
    return count;
}

/*
 * A thread's event counts only while the thread is on a CPU of its PMU: armpmu_add(). Those that
 * sample must share a ring, so the big cores' event takes all the samples.
 */
static void place(struct sim_event *event, const struct sim_event *leader)
{
    bool is_uncore = event->pmu && event->pmu->driver == SIM_UNCORE;
    int cpu = is_uncore ? 0 : event->cpu;
    bool is_bound = cpu < 0 && event->pmu && event->pmu->cpus;
    bool is_small = is_bound && !sim_list_has(event->pmu->cpus, 0);
    if (is_bound && !event->attr.sample_period)
        cpu = is_small;
    event->is_phantom = cpu > 1 || (is_small && event->attr.sample_period);
    event->real_cpu = leader ? leader->real_cpu : cpu < 0 ? -1 : real_cpus[cpu == 1];
}

static void make_real(struct perf_event_attr *attr, const struct sim_event *event)
{
    if (event->pmu) {
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = event->pid == -1 ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_TASK_CLOCK;
        attr->sample_freq *= attr->freq && (sim_machine->traits & SIM_OVERSHOOTS) ? 2 : 1;
        attr->config1 = attr->config2 = attr->precise_ip = 0;
        attr->read_format = attr->sample_period ? attr->read_format : REAL_FORMAT;
    }
    if (event->pmu && (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)) {
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = 0;
        if (attr->sample_stack_user > UINT16_MAX - 4 * ROOM_FOR_BRANCHES)
            attr->sample_stack_user -= 4 * ROOM_FOR_BRANCHES;
    }
    if (event->is_phantom)
        attr->enable_on_exec = attr->inherit = 0;
}

static long open_event(long (*real)(long, ...), const long *arguments)
{
    union {
        struct perf_event_attr known;
        char bytes[256];
    } attr = {.bytes = {0}};
    const struct perf_event_attr *given = (const void *)arguments[0];
    memcpy(&attr, given, given->size);
    struct sim_event event = {.is_open = true,
                              .attr = attr.known,
                              .pid = (pid_t)arguments[1],
                              .cpu = (int)arguments[2],
                              .leader = (int)arguments[3]};
    const struct sim_event *group[MOST_MEMBERS];
    size_t members = list_group(event.leader, group);

    int refusal = sim_admit(&event, group, members);
    if (refusal) { /* The right to measure the kernel is checked first. */
        struct perf_event_attr probe = {.type = PERF_TYPE_SOFTWARE,
                                        .size = PERF_ATTR_SIZE_VER0,
                                        .exclude_kernel = given->exclude_kernel};
        long fd = real(SYS_perf_event_open, &probe, 0L, -1L, -1L, 0L);
        if (fd >= 0 && close((int)fd) == 0)
            errno = refusal;
        return -1;
    }

    place(&event, members ? group[0] : NULL);
    make_real(&attr.known, &event);
    long fd = real(SYS_perf_event_open, &attr, arguments[1], (long)event.real_cpu, arguments[3],
                   arguments[4]);
    if (fd < 0 || fd >= MOST_DESCRIPTORS)
        return fd;
    ioctl((int)fd, PERF_EVENT_IOC_ID, &event.id);
    event.leader = members ? event.leader : (int)fd;
    events[fd] = event;
    end_of_events = fd < end_of_events ? end_of_events : (int)fd + 1;
    return fd;
}

long syscall(long number, ...)
{
    FIND_REAL(syscall);
    long words[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < COUNT(words); i++)
        words[i] = va_arg(list, long);
    va_end(list);
    return number == SYS_perf_event_open && sim_machine
               ? open_event(real, words)
               : real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

/* The share of its time for which a group is on the PMU: perf_rotate_context(). */
static double share_of(const struct sim_event *const *group, size_t members)
{
    const struct sim_pmu *pmu = NULL;
    int own = 0;
    for (size_t i = 0; i < members; i++) {
        pmu = group[i]->pmu ? group[i]->pmu : pmu;
        own += sim_needs_counter(group[i]);
    }
    if (!pmu)
        return 1;
    int all = 0;
    for (const struct sim_event *other = events; other < events + end_of_events; other++)
        all += other->is_open && other->pmu == pmu && other->pid == group[0]->pid &&
               other->cpu == group[0]->cpu && sim_needs_counter(other);

    /* hardlockup_detector_event_create() */
    int spare = pmu->counters - ((sim_machine->traits & SIM_WATCHDOG) && pmu->driver < SIM_IBS);
    return own > spare ? 0 : all > spare ? (double)spare / all : 1;
}

static uint64_t count_of(const struct sim_event *event, uint64_t real_count, double share)
{
    return (uint64_t)((double)real_count * share * (event->pmu ? event->rate : 1));
}

/* `real` is "members, enabled, running", and "count, id" for each. Returns the size in words. */
static size_t make_reading(int fd, const uint64_t *real, uint64_t *words)
{
    const struct sim_event *group[MOST_MEMBERS];
    size_t members = list_group(events[fd].leader, group);
    double share = share_of(group, members);
    uint64_t format = events[fd].attr.read_format;
    bool is_group = format & PERF_FORMAT_GROUP;

    size_t size = 1;
    words[0] = members;
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        words[size++] = real[1];
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        words[size++] = (uint64_t)((double)real[2] * share);
    for (size_t i = 0; i < members; i++) {
        if (!is_group && group[i] != &events[fd])
            continue;
        words[is_group ? size++ : 0] = count_of(group[i], real[3 + 2 * i], share);
        if (format & PERF_FORMAT_ID)
            words[size++] = group[i]->id;
        if (format & FORMAT_LOST)
            words[size++] = 0;
    }
    return size;
}

/* An event that samples has a rate of 1 and misses no sample, but its time shows multiplexing. */
static ssize_t adjust_sampled(const struct sim_event *event, uint64_t *words, ssize_t size)
{
    const struct sim_event *group[MOST_MEMBERS];
    uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (size > 0 && (event->attr.read_format & times) == times)
        words[2] = (uint64_t)((double)words[2] * share_of(group, list_group(event->leader, group)));
    return size;
}

ssize_t read(int fd, void *buffer, size_t size)
{
    FIND_REAL(read);
    const struct sim_event *event = event_of(fd);
    if (!event || !event->pmu)
        return real(fd, buffer, size);
    if (event->attr.sample_period)
        return adjust_sampled(event, buffer, real(fd, buffer, size));

    uint64_t given[3 + 2 * MOST_MEMBERS];
    uint64_t words[3 + 3 * MOST_MEMBERS];
    if (real(fd, given, sizeof given) < 0)
        return -1;
    size_t length = 8 * make_reading(fd, given, words);
    if (length > size)
        return errno = ENOSPC, -1;
    memcpy(buffer, words, length);
    return (ssize_t)length;
}

int ioctl(int fd, unsigned long request, ...)
{
    FIND_REAL(ioctl);
    va_list list;
    va_start(list, request);
    void *argument = va_arg(list, void *);
    va_end(list);

    const struct sim_event *event = event_of(fd);
    if (event && event->is_phantom && request == PERF_EVENT_IOC_ENABLE)
        return 0;
    int result = real(fd, request, argument);
    if (event && result == 0 && request == PERF_EVENT_IOC_SET_OUTPUT)
        sim_share_ring(event);
    if (event && result == 0 && !event->is_phantom && request == PERF_EVENT_IOC_DISABLE)
        sim_fill_rings();
    return result;
}

void *mmap64(void *address, size_t length, int protection, int flags, int fd, off64_t offset)
{
    FIND_REAL(mmap64);
    void *pages = real(address, length, protection, flags, fd, offset);
    const struct sim_event *event = event_of(fd);
    bool is_ring = event && event->cpu < 2 && (protection & PROT_WRITE) && !offset;
    return is_ring && pages != MAP_FAILED ? sim_shadow_ring(pages, length, event) : pages;
}

int close(int fd)
{
    FIND_REAL(close);
    if (event_of(fd))
        events[fd].is_open = false;
    return real(fd);
}
