/*
 * Attaches to a child that makes system calls, and prints its x86-64 registers at each interrupt:
 * every 100,000 instructions, as precisely as the processor can, or else on a clock.
 */
#include <perflet/perflet.h>

#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SAMPLES = 50,
};

static void print_registers(const struct perflet_registers *registers)
{
    static const char *const names[] = {"rax", "rbp", "rsp", "rip"};
    for (size_t i = 0; i < 4; i++) {
        uint64_t value = 0;
        perflet_register_value(NULL, registers, names[i], &value);
        printf("%s=0x%" PRIx64 "%c", names[i], value, i < 3 ? ' ' : '\n');
    }
}

int main(void)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (pid_t parent = getppid(); parent > 1 && getppid() == parent;)
            ;
        _exit(0);
    }

    struct perflet_error error;
    struct perflet_sampler *sampler;
    struct perflet_target target = {
        .size = sizeof target, .kind = PERFLET_TARGET_THREAD, .pid = child};
    struct perflet_sampler_options options = {
        .size = sizeof options, .target = &target, .period = 100000, .wakeup_samples = 1};
    /* The modifier P starts at the highest precision and steps down. */
    if (perflet_register_mask(NULL, "rax,rbp,rsp,rip", &options.interrupt_registers, &error) < 0 ||
        (perflet_sampler_open("instructions:P", &options, &sampler, &error) < 0 &&
         perflet_sampler_open("cpu-clock/period=1000000/", &options, &sampler, &error) < 0))
        errx(1, "%s; %s", error.message, error.remedy);
    const struct perflet_event *event = perflet_sampler_event(sampler, 0);
    fprintf(stderr, "sampling %s at precision %d\n", event->name, (int)event->attr->precise_ip);

    perflet_sampler_start(sampler);
    const struct perflet_record *record;
    for (int left = SAMPLES; left && perflet_sampler_wait(sampler, 10000) > 0;) {
        while (left && perflet_sampler_next(sampler, &record, &error) > 0) {
            if (record->type == PERF_RECORD_SAMPLE) {
                print_registers(&record->sample.regs_intr);
                left--;
            }
        }
    }
    perflet_sampler_close(sampler);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return 0;
}
